"""Results go to stdout, and all else to stderr."""

import json
import re
from typing import TYPE_CHECKING, Any, Self

import typer
from rich.console import Console
from rich.progress import BarColumn, SpinnerColumn, TaskID, TextColumn
from rich.progress import Progress as Bars

if TYPE_CHECKING:
    from theatergen import Frame, Progress


def printable(text: str) -> str:
    """Without the control characters by which a text could command the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).rstrip()


def warn(message: str) -> None:
    typer.echo(printable(message), err=True)


def show_json(value: Any, indent: int | None = None) -> None:
    typer.echo(json.dumps(value, indent=indent, default=str))


def show(frame: "Frame", as_json: bool) -> None:
    if as_json:
        show_json(frame.to_dict())
        return
    if frame.reply is not None:
        lines = [frame.reply]
    elif not frame.turn:
        lines = ["The stage is empty."]
    else:
        planned = [f"{entry.id}: {entry.prompt} {list(entry.box)}" for entry in frame.book.characters]
        details = [*frame.repairs, *frame.notes, *([str(frame.path)] if frame.path else planned)]
        lines = [f"Turn {frame.turn}: {frame.text[:200]}", *(f"  {detail}" for detail in details)]
    typer.echo("\n".join(map(printable, lines)))


class ProgressBar:
    """One bar that vanishes when its turn ends. Where stderr is a log, a line for each stage instead."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
        quiet = not self._console.is_terminal
        self._bars = Bars(*columns, console=self._console, transient=True, redirect_stdout=False, disable=quiet)
        self._task: TaskID | None = None
        self._label = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def update(self, progress: "Progress") -> None:
        label = printable(": ".join(filter(None, [progress.node, progress.subject[:60]])))
        if self._bars.disable:
            if label != self._label and progress.node != "commit":
                warn(f"  {label}")
        elif self._task is None or label != self._label:
            if self._task is not None:
                self._bars.remove_task(self._task)
            self._task = self._bars.add_task(label, total=progress.total or None, completed=progress.done)
            self._bars.start()
        else:
            self._bars.update(self._task, completed=progress.done)
        self._label = label

    def clear(self) -> None:
        if self._task is not None:
            self._bars.stop()
            self._bars.remove_task(self._task)
        self._task, self._label = None, ""
