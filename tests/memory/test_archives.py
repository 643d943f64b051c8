import io
import json
import random
import struct
import tracemalloc
import zipfile

import pytest
from PIL import Image

from tests.memory.helpers import assert_tidy, assert_whole, files, noise, open_home, places, rows, scene
from theatergen import ArchiveError, InputError, StoreError
from theatergen.book.script import Line
from theatergen.exports import archive as archives


@pytest.fixture
def archive(forked, tmp_path):
    return forked.export(tmp_path / "story.zip")


@pytest.fixture
def elsewhere(tmp_path):
    return open_home(tmp_path / "elsewhere")


def walk(story):
    """Every turn as a reader finds it."""
    here, seen = story.frame, []
    for frame in story.turns():
        story.goto(frame)
        cast = [(member.id, member.look, member.reference.read_bytes()) for member in story.cast.values()]
        seen.append((places(story.history()), frame.book, frame.path.read_bytes(), cast))
    story.goto(here)
    return here.book, seen


def test_a_story_moves_whole_to_another_home(forked, elsewhere, tmp_path):
    forked.goto(forked.branches()[0])
    forked.undo()
    copy = elsewhere.import_story(forked.export(tmp_path / "story.zip"))
    assert [frame.id for frame in copy.turns()] == [frame.id for frame in forked.turns()]
    assert copy.redo().book == forked.redo().book
    assert (copy.name, copy._seed(), walk(copy)) == ("forked", forked._seed(), walk(forked))
    assert_whole(elsewhere)
    assert_tidy(elsewhere)


def test_a_copy_in_the_same_home_is_a_story_of_its_own(theater, forked, archive):
    with pytest.raises(InputError, match="already a story called 'forked'"):
        theater.import_story(archive)
    copy, original = theater.import_story(archive, "copy"), walk(forked)
    assert theater.delete("forked") and walk(copy) == original
    assert copy.stage(scene("a farm", "dog")).turn == 3
    assert walk(theater.import_story(archive)) == original


def test_a_script_resumes_after_the_move(theater, elsewhere, tmp_path):
    script = [Line.staged(scene(place, "dog")) for place in ("a park", "a beach", "a cave")]
    told = list(theater.story("tale").tell(script[:2]))
    copy = elsewhere.import_story(theater.story("tale").export(tmp_path / "tale.zip"), "renamed")
    assert [frame.id for frame in copy.tell(script)][:2] == [frame.id for frame in told]
    assert len(copy.turns()) == 3


def test_a_cast_of_many_pages_is_kept_and_moved_whole(theater, elsewhere, tmp_path):
    story = theater.story("crowd")
    for turn in range(5):
        story.stage(
            {"characters": [[f"a cat, number {turn}", [120 * k, 0, 99, 99], 64 * turn + 16 * k] for k in range(4)]}
        )
    story.cast.rename(0, "Tom")
    copy = elsewhere.import_story(story.export(tmp_path / "crowd.zip"))
    assert list(story.cast) == list(range(0, 320, 16)) and walk(copy) == walk(story)
    assert copy.cast[0].name == "Tom" and copy.undo() and copy.cast[0].name == ""


def test_an_archive_holds_no_token_and_no_path_of_its_home(theater, forked, archive):
    manifest = zipfile.ZipFile(archive).read("story.json").decode()
    assert forked._ledger.head().token not in manifest and str(theater.home) not in manifest


def repacked(archive, change, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(archive) as file:
        parts = {name: file.read(name) for name in file.namelist()}
    parts["story.json"] = json.loads(parts["story.json"])
    change(parts)
    with zipfile.ZipFile(archive, "w", method, compresslevel=1) as file:
        for name, data in parts.items():
            file.writestr(name, json.dumps(data) if isinstance(data, dict) else data)
    return archive


def png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def picture(data):
    return lambda parts: parts.update({[*parts][-1]: data(parts[[*parts][-1]])})


def story_with(**fields):
    return lambda parts: parts["story.json"]["story"].update(fields)


def turn_with(**fields):
    return lambda parts: parts["story.json"]["story"]["turns"][-1].update(fields)


def assert_refused(theater, archive, cause):
    ledger = rows(theater)
    with pytest.raises(ArchiveError, match=cause) as refusal:
        theater.import_story(archive)
    assert archive.name in str(refusal.value)
    assert rows(theater) == ledger and not files(theater)


HARMS = [
    ("leads outside", lambda parts: parts.update({"../evil": b""})),
    ("leads outside", lambda parts: parts.update({"images/../../evil": b""})),
    ("leads outside", lambda parts: parts.update({"/evil": b""})),
    ("leads outside", lambda parts: parts.update({"C:\\evil": b""})),
    ("leads outside", lambda parts: parts.update({"..\\evil": b""})),
    ("picture.image", turn_with(picture={"image": "../../evil", "models": "", "fingerprint": ""})),
    ("newer TheaterGen", lambda parts: parts.update({"story.json": {"format": 3, "tale": []}})),
    ("has no story.json", lambda parts: parts.pop("story.json")),
    ("story.json is damaged", lambda parts: parts.update({"story.json": b"[" * 10_000})),
    ("has no images/", lambda parts: parts.popitem()),
    ("png is damaged", picture(lambda data: data[:99])),
    ("png is damaged", picture(lambda _: png(noise("another")))),
    ("50 megapixels", picture(lambda _: png(Image.new("1", (8000, 8000))))),
    ("does not hold", story_with(head="0" * 32)),
    ("no turns", story_with(turns=[])),
    ("seed", story_with(seed=2**64)),
    ("lacks some of its cast", story_with(cast_pages={})),
    ("lacks some of its cast", turn_with(cast_pages=[])),
    ("does not follow", turn_with(parent="0" * 32)),
    ("does not follow", turn_with(number=7)),
]


def test_a_harmful_archive_is_refused_whole(archive, elsewhere):
    whole = archive.read_bytes()
    for cause, harm in HARMS:
        archive.write_bytes(whole)
        assert_refused(elsewhere, repacked(archive, harm), cause)


def test_what_is_no_archive_is_refused(elsewhere, tmp_path):
    assert_refused(elsewhere, tmp_path / "absent.zip", "No such file")
    assert_refused(elsewhere, tmp_path, "directory")
    (empty := tmp_path / "empty.zip").touch()
    assert_refused(elsewhere, empty, "not a zip file")


def test_damage_anywhere_is_refused_or_harmless(forked, archive):
    whole, chance, story = archive.read_bytes(), random.Random(0), forked._ledger.saved()
    index = whole.index(b"PK\x01\x02")
    for trial in range(150):
        at = chance.randrange(*[(0, 1500), (0, len(whole)), (index, len(whole))][trial % 3])
        flipped = bytes([whole[at] ^ 1 << chance.randrange(8)])
        archive.write_bytes(whole[:at] + (b"" if trial % 10 == 0 else flipped + whole[at + 1 :]))
        try:
            with archives.open_archive(archive) as opened:
                assert [turn.book for turn in opened.story.turns] == [turn.book for turn in story.turns]
        except ArchiveError:
            pass


def test_an_archive_past_the_limit_is_refused_unread(archive, elsewhere):
    with archive.open("ab") as file:
        file.truncate(257 * 10**6)
    assert_refused(elsewhere, archive, "limit is 256 MB")


@pytest.mark.parametrize(("claimed", "cause"), [(300 * 10**6, "unpacked: the limit is 256 MB"), (1000, "damaged")])
def test_a_bomb_is_never_inflated_whatever_size_it_claims(archive, elsewhere, claimed, cause):
    data = bytearray(repacked(archive, picture(lambda _: bytes(40 * 10**6))).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, claimed)
    archive.write_bytes(data)
    tracemalloc.start()
    try:
        assert_refused(elsewhere, archive, cause)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_packing_that_cannot_be_bounded_is_refused(archive, elsewhere):
    assert_refused(elsewhere, repacked(archive, lambda _: None, zipfile.ZIP_BZIP2), "deflate")


def test_an_archive_that_another_tool_repacked_is_read(archive, elsewhere):
    repacked(archive, lambda parts: parts.update({"images/": b"", "__MACOSX/._story.json": b"\0"}))
    assert len(elsewhere.import_story(archive).turns()) == 4


def test_an_archive_that_could_not_be_imported_does_not_replace_one_that_can(forked, archive, monkeypatch):
    whole = archive.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(archives, "MAX_BYTES", len(whole) - 1)
        with pytest.raises(InputError, match="too large"):
            forked.export(archive)
    forked.turns()[1].path.write_bytes(png(noise("rot")))
    with pytest.raises(StoreError, match="missing or damaged"):
        forked.export(archive)
    assert archive.read_bytes() == whole and not [*archive.parent.glob(".*")]
