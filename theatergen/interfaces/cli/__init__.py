"""The `theatergen` command."""

from theatergen.interfaces.cli.commands import app as main

__all__ = ["main"]
