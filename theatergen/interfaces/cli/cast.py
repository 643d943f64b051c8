"""Commands on a story's cast."""

from dataclasses import asdict

import typer

from theatergen import Theater
from theatergen.interfaces.cli.options import AsJson, Home, StoryName, existing
from theatergen.interfaces.cli.terminal import printable, show_json

app = typer.Typer()


@app.callback(invoke_without_command=True)
def cast(context: typer.Context, name: StoryName = "default", home: Home = None, as_json: AsJson = False) -> None:
    """List everyone whom a story remembers."""
    if context.invoked_subcommand:
        return
    for member in existing(Theater(home=home), name).cast.values():
        if as_json:
            show_json(asdict(member))
        else:
            who = ", ".join(filter(None, [member.name, member.look]))
            typer.echo(printable(f"{member.id}  {who}{'' if member.on_stage else ' (away)'}  {member.reference or ''}"))
