"""The list of commands, and how they fail. Each reads its options, calls the facade, and shows the result."""

from typing import Any

import typer
from typer.core import TyperGroup

from theatergen import TheaterError
from theatergen.interfaces.cli import cast, check, evaluation, memory, turns
from theatergen.interfaces.cli.terminal import warn

INTERRUPTED = 130


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TheaterError as error:
            warn(f"Error: {error}")
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            warn("Interrupted. All that had finished is kept.")
            raise typer.Exit(INTERRUPTED) from None


app = typer.Typer(
    cls=_Commands,
    help="Turn a conversation into pictures whose characters stay themselves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (turns.tell, turns.say, turns.chat, turns.retry, check.check):
    app.command()(command)
for step in (memory.history, memory.undo, memory.redo, memory.goto, memory.stories, memory.export, memory.delete):
    app.command()(step)
app.command("import")(memory.import_story)
for study in (evaluation.score, evaluation.dataset):
    app.command()(study)
app.add_typer(cast.app, name="cast")
