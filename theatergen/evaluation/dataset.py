"""Writing dialogues in CMIGBench's shape with a language model (appendix C of the paper)."""

import json
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from pydantic import ValidationError

from theatergen.agents.choice import Author, author_for, check_llm, llm_name
from theatergen.agents.screenwriter import InvalidReplyError
from theatergen.book.reading import without_thinking
from theatergen.errors import InputError, LLMError, explain
from theatergen.evaluation.plans import Plan, Pools, Task, dialogue_schema
from theatergen.evaluation.resources import render, table
from theatergen.memory.cache import derive_seed, digest
from theatergen.tools.model_sets import model_set

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

ATTEMPTS = 3  # for each dialogue
PATIENCE = 10  # dialogues that may fail before one has ever been written


class Written(NamedTuple):
    name: str
    failure: str = ""  # why it was given up, if it was


def write_dataset(
    path: Path,
    task: Task,
    count: int,
    llm: "str | BaseChatModel | None" = None,
    *,
    seed: int = 0,
    pools: Path | None = None,
) -> Iterator[Written]:
    """Add to `path` whichever of the first `count` dialogues it lacks. It is a whole script after each one."""
    llm = model_set("sd15").llm if llm is None else llm
    check_llm(llm)
    if llm == "pocket":
        raise InputError("The pocket language model only directs turns. Write dialogues with openai:MODEL or hf:REPO.")
    if task not in get_args(Task) or count < 1:
        raise InputError(f"Choose the task story or editing and a count from 1, not {task!r} and {count}.")
    choices = _pools(pools)
    model = llm_name(llm)
    source = {
        "model_written": True,
        "llm": model,
        "task": task,
        "seed": seed,
        "pools": digest(choices.model_dump())[:8],
    }
    done, failures = _finished(path, source), 0
    author = cache(lambda: _author(llm))
    for name in (f"dialogue {number}" for number in range(1, count + 1)):
        if name in done:
            continue
        try:
            dialogue = _write(Plan.draw(task, choices, Random(derive_seed(seed, task, name))), author())
        except InvalidReplyError as error:
            if (failures := failures + 1) >= PATIENCE and not done:
                raise LLMError(f"{model} wrote no usable dialogue in {PATIENCE}. The last fault: {error}") from None
            yield Written(name, str(error))
        else:
            _append(path, name, {"source": source, **dialogue})
            done.add(name)
            yield Written(name)


def _write(plan: Plan, author: Author) -> dict[str, Any]:
    chat = [
        {"role": "system", "content": render("dialogue.md")},
        {"role": "user", "content": render(f"{plan.task}.md", plan=plan)},
    ]
    for _ in range(ATTEMPTS):
        reply = ""
        try:
            return plan.accept(reply := author(chat))
        except (InputError, InvalidReplyError) as error:
            reason = str(error)
        chat = [
            *chat[:2],
            {"role": "assistant", "content": without_thinking(reply)[:4000].strip() or "(nothing)"},
            {"role": "user", "content": f"That cannot be used. {reason} Give the whole dialogue again."},
        ]
    raise InvalidReplyError(reply, reason)


def _author(llm: "str | BaseChatModel") -> Author:
    from theatergen.tools.weights import best_device

    return author_for(llm, best_device, dialogue_schema())


def _pools(path: Path | None) -> Pools:
    try:
        return Pools.model_validate(table("pools") | (tomllib.loads(path.read_text("utf-8-sig")) if path else {}))
    except ValidationError as error:
        raise InputError(f"The pools in {path} are invalid: {explain(error)}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the pools {path}: {getattr(error, 'strerror', error)}.") from None


def _finished(path: Path, source: dict[str, Any]) -> set[str]:
    """The dialogues that the file holds. They stay as they are, so corrections by hand survive."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()  # to fail before a model is paid
        found = {
            name: dialogue["source"]
            for name, dialogue in json.loads(path.read_text("utf-8-sig").strip() or "{}").items()
        }
    except OSError as error:
        raise InputError(f"Cannot write dialogues to {path}: {error.strerror}.") from None
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"{path} holds something other than dialogues from this command. Choose a new file.") from None
    if other := next((other for other in found.values() if other != source), None):
        raise InputError(
            f"{path} was begun with {json.dumps(other)}, and this is {json.dumps(source)}. Choose a new file."
        )
    return set(found)


def _append(path: Path, name: str, dialogue: dict[str, Any]) -> None:
    """In place of the closing brace, since writing the whole file each time would be quadratic."""
    try:
        with path.open("r+b", buffering=0) as file:
            start = file.seek(max(0, path.stat().st_size - 4096))
            kept = file.read().rstrip().removesuffix(b"}").rstrip()
            opening = "" if kept.endswith(b"{") else "," if kept.endswith(b"}") else "{"
            text = f"{opening}\n{json.dumps(name)}: {json.dumps(dialogue)}\n}}\n".encode()
            file.seek(start + len(kept))
            if file.write(text) < len(text):
                file.seek(start + len(kept))
                file.write(b"" if opening == "{" else b"}")
                file.truncate()
                raise InputError(f"Cannot write dialogues to {path}: the disk is full.")
            file.truncate()
    except OSError as error:
        raise InputError(f"Cannot write dialogues to {path}: {error.strerror}.") from None
