"""The `theatergen` command."""

from theatergen.interfaces.cli.app import app as main

__all__ = ["main"]
