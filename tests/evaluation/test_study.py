import csv
import json

import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.evaluation.toys import EDITING, drawn, judges
from theatergen import InputError
from theatergen.evaluation import Study, score


@pytest.fixture
def folder(tmp_path):
    """A study of two systems, of which `theirs` draws nothing in turn 4."""
    for system, shown in (("ours", {}), ("theirs", {4: []})):
        dialogues = [drawn(tmp_path / system / name, EDITING, shown, name) for name in ("=1+1", "b")]
        (chunks := PngInfo()).add_text("software", system)
        Image.open(path := dialogues[0].picture(1)).resize((len(system) * 32,) * 2).save(path, pnginfo=chunks)
        Study(tmp_path / "study").add(score(dialogues, judges()))
    return tmp_path / "study"


def filled(folder, good="5", bad="1", delimiter=","):
    items = json.loads((folder / "key.json").read_text())["items"]
    rows = [[id, "", "3", good if item["scores"]["numeracy"] else bad] for id, item in items.items()]
    return "".join(delimiter.join(row) + "\r\n" for row in [["Item", "characters", "text", "edits"], *rows, [""] * 4])


def test_raters_cannot_tell_the_systems_apart(folder):
    rows = list(csv.reader((folder / "raters/sheet.csv").read_text().splitlines()))[1:]
    assert len(rows) == 4 and rows == sorted(rows) and all(row[0].startswith("item-") for row in rows)
    pictures = sorted((folder / "raters/pictures").iterdir())
    assert len(pictures) == 16 and len({(Image.open(path).size, path.stat().st_mtime) for path in pictures}) == 1
    page = (folder / "raters/index.html").read_text()
    assert all(f"pictures/{path.name}" in page for path in pictures) and "Make the ball blue" in page
    for path in [*pictures, *(folder / "raters").glob("*.*")]:
        assert b"ours" not in path.read_bytes().replace(b"colours", b"") and b"theirs" not in path.read_bytes()


@pytest.mark.parametrize(
    ("encoding", "delimiter", "good", "start"),
    [
        ("utf-8", ",", "4.5", ""),
        ("utf-8-sig", ";", "4,5", ""),
        ("utf-16", "\t", "4.5", ""),
        ("cp1252", ";", " 4,5", "sep=;\r\n"),
    ],
)
def test_a_sheet_back_from_a_spreadsheet_is_correlated(folder, encoding, delimiter, good, start):
    (folder / "one.csv").write_bytes((start + filled(folder, good, delimiter=delimiter)).encode(encoding))
    (folder / "two.csv").write_text(filled(folder, "3.5", "2"))
    rows = {row.metric: row for row in Study(folder).correlate([folder / "one.csv", folder / "two.csv"])}
    assert rows["numeracy"][2:] == pytest.approx((4, 2.75, 1, 1, 1))
    assert rows["spatial"].pearson is None and "aCCS" not in rows


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace(",5", ",nan"), "'nan' for edits"),
        (lambda text: text.replace(",5", ",good"), "from 1 to 5"),
        (lambda text: text + "item-0,1,1,1", "'item-0', which is not in this study"),
        (lambda text: text + text.splitlines()[1], "twice"),
        (lambda text: text.splitlines()[0], "no ratings"),
        (lambda text: "PK\3\4\0", "Save it as CSV"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_fault(folder, spoil, message):
    (folder / "one.csv").write_text(spoil(filled(folder)))
    with pytest.raises(InputError, match=message):
        Study(folder).correlate([folder / "one.csv"])


def test_a_sheet_filled_in_place_is_never_overwritten(folder):
    (folder / "raters/sheet.csv").write_text(filled(folder))
    with pytest.raises(InputError, match="holds ratings"):
        Study(folder).add(score([], judges()))
