import base64
import re
from contextlib import closing

import pypdfium2
import pytest

from tests.memory.helpers import scene
from theatergen import InputError, MissingFontWarning
from theatergen.book.script import Line

MARKUP = '<script>alert("x")</script> #read("book.json") $x$ *a* {{ 1 }} & \\'


def told(theater, *captions, name="tale"):
    story = theater.story(name)
    books = [Line.staged(scene(f"place {k}", "dog")).book for k in range(len(captions))]
    list(story.tell(Line(caption, book) for caption, book in zip(captions, books, strict=True)))
    return story


def pdf_pages(path):
    """Each page's words, and how many pictures it has."""
    with closing(pypdfium2.PdfDocument(path)) as pdf:
        return [
            (
                " ".join(page.get_textpage().get_text_bounded().split()),
                sum(item.type == 3 for item in page.get_objects()),
            )
            for page in pdf
        ]


def test_a_pdf_has_a_cover_and_each_frame_over_its_caption(theater, tmp_path):
    captions = ["Zoë’s café", "Лиса и Ωμέγα", "小狐狸在森林里 きつね 여우", MARKUP]
    cover, *pages = pdf_pages(told(theater, *captions, name="物語 #1").export(tmp_path / "new" / "Book.PDF"))
    assert cover == ("物語 #1", 0)
    assert pages == [(f"{caption} {number}", 1) for number, caption in enumerate(captions, 1)]


def test_a_character_that_no_font_has_is_named_and_never_a_box(theater, tmp_path):
    with pytest.warns(MissingFontWarning, match="export as HTML"):
        path = told(theater, "A \U00050000\x07fox。").export(tmp_path / "book.pdf")
    assert pdf_pages(path)[1][0] == "A [U+50000] fox。 1"


def test_a_long_caption_runs_on_and_loses_nothing(theater, tmp_path):
    pages = pdf_pages(told(theater, "word " * 900 + "z" * 300).export(tmp_path / "book.pdf"))
    text = "".join(words for words, _ in pages)
    assert (text.count("word"), text.count("z")) == (900, 300)


def test_a_page_holds_its_pictures_and_text_stays_text(theater, tmp_path):
    story = told(theater, MARKUP, "ثعلب", name="</title><script>")
    page = story.export(tmp_path / "book.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;alert(" in page and "{{ 1 }}" in page and "ثعلب" in page
    sources = [source.removeprefix("data:image/png;base64,") for source in re.findall(r'(?:src|href)="(.*?)"', page)]
    assert [*map(base64.b64decode, sources)] == [frame.path.read_bytes() for frame in story.history()]


def test_a_book_shows_the_present_branch_and_no_frame_twice(forked, tmp_path):
    forked.cast.rename("owl", "Olive")
    page = forked.export(tmp_path / "book.html").read_text("utf-8")
    assert len(forked.history()) == 3
    assert re.findall(r"<figcaption.*?>.*, (.*?)</", page) == ["a park", "the moon"]


@pytest.mark.parametrize(
    ("name", "cause"), [("book.doc", r"\.pdf, \.html or \.zip"), ("file/book.zip", "Cannot write")]
)
def test_a_bad_destination_is_named(forked, tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        forked.export(tmp_path / name)


@pytest.mark.parametrize("name", ["book.pdf", "book.html", "book.zip"])
def test_an_empty_story_writes_no_file(theater, tmp_path, name):
    with pytest.raises(InputError, match="no frame"):
        theater.story("empty").export(tmp_path / name)
    assert not (tmp_path / name).exists()
