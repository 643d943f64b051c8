"""The command that moves a home into a deployment."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from platformdirs import user_data_path
from typer import Option

from theatergen.interfaces.cli.options import AsJson, Home
from theatergen.interfaces.cli.terminal import warn
from theatergen.memory import moving


def migrate(
    ledger: Annotated[
        str | None,
        Option(
            metavar="URL", help="postgresql://... Keep its password in PGPASSWORD.", show_default="THEATERGEN_LEDGER"
        ),
    ] = None,
    images: Annotated[
        str | None, Option(metavar="URL", help="s3://... or any fsspec URL.", show_default="THEATERGEN_IMAGES")
    ] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Copy a home into PostgreSQL and an image store, and verify it. Run again, it resumes."""
    moved = moving.migrate(
        home or user_data_path("theatergen"), ledger, images, lambda name: warn(f"Verified {name!r}.")
    )
    counts = ", ".join(f"{what}: {number:,}" for what, number in asdict(moved).items())
    typer.echo(json.dumps(asdict(moved)) if as_json else f"Copied and verified ({counts}). The home is as it was.")
