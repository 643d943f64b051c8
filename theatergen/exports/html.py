"""A picture book as one web page, which loads nothing and runs nothing."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from typing import BinaryIO

from jinja2 import Template

from theatergen.exports.pages import Page, plain


def write_html(title: str, pages: Sequence[Page], file: BinaryIO) -> None:
    source = files(__package__).joinpath("book.html").read_text("utf-8")
    template = Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    for part in template.generate(title=plain(title), pages=pages, b64encode=b64encode):
        file.write(part.encode())
