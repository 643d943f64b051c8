"""The list of commands, and how they fail. A command's module is imported only when it runs, so help is quick."""

from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from theatergen.errors import TheaterError

INTERRUPTED = 130
COMMANDS = {
    "tell": ("turns:tell", "Play a script."),
    "say": ("turns:say", "Play one turn."),
    "chat": ("turns:chat", "Talk, a turn on each line."),
    "retry": ("turns:retry", "Draw the last turn again."),
    "board": ("board:board", "Plan and draw a whole storyboard."),
    "serve": ("serve:serve", "Open the studio, and serve the HTTP APIs."),
    "mcp": ("mcp:mcp", "Serve the story tools to an MCP client."),
    "cast": ("cast:app", "List and change a story's cast."),
    "pages": ("pages:app", "List and edit a story's pages."),
    "history": ("memory:history", "List a story's turns."),
    "undo": ("memory:undo", "Step back one turn."),
    "redo": ("memory:redo", "Step forward one turn."),
    "goto": ("memory:goto", "Go to any turn."),
    "stories": ("memory:stories", "List the stories."),
    "export": ("memory:export", "Write a story to a file."),
    "import": ("memory:import_story", "Restore a story from an archive."),
    "delete": ("memory:delete", "Remove a story for good."),
    "migrate": ("migrate:migrate", "Copy a home into PostgreSQL and an image store, and verify it."),
    "models": ("models:models", "List the model sets, and which fit this machine."),
    "check": ("check:check", "Read and repair a book."),
    "score": ("evaluation:score", "Score any system's pictures of a script."),
    "dataset": ("evaluation:dataset", "Have a language model write dialogues."),
}


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, _, rest = super().resolve_command(ctx, args)
        command = resolve_name(f"{__package__}.{COMMANDS[str(name)][0]}")
        own = typer.Typer()
        if isinstance(command, typer.Typer):
            own.add_typer(command, name=name)
        else:
            own.command(name)(command)
        return name, get_group(own).commands[str(name)], rest

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except TheaterError as error:
            message, code = f"Error: {error}", 1
        except KeyboardInterrupt:
            message, code = "Interrupted. All that had finished is kept.", INTERRUPTED
        from theatergen.interfaces.cli.terminal import warn

        warn(message)
        raise typer.Exit(code)


app = typer.Typer(
    cls=_Commands,
    help="Turn a conversation into pictures whose characters stay themselves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name, (_, summary) in COMMANDS.items():
    app.command(name, help=summary)(lambda: None)
