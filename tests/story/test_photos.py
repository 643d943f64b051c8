"""Photos as phones save them, and changes to a cast that need no models."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from pillow_heif import register_heif_opener

from tests.cues import cue, enter
from theatergen import InputError
from theatergen.tools.photos import NEUTRAL, read_photo

register_heif_opener()
UPRIGHT = Image.new("RGB", (240, 320), (200, 40, 40))
UPRIGHT.paste((30, 60, 210), (0, 0, 120, 100))


def tagged(orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (48.0, 51.0, 29.0), ExifTags.GPS.GPSMapDatum: "SECRET"}
    return exif.tobytes()


def near(one, other):
    return one.size == other.size and np.abs(np.asarray(one, int) - np.asarray(other, int)).mean() < 4


@pytest.mark.parametrize("suffix", ["jpg", "heic", "webp", "png", "avif"])
def test_a_turned_photo_is_upright_and_its_location_is_never_stored(story, planner, tmp_path, suffix):
    UPRIGHT.rotate(90, expand=True).save(path := tmp_path / f"phone.{suffix}", exif=tagged(6), xmp=b"<x>SECRET</x>")
    assert b"SECRET" in path.read_bytes() and near(read_photo(path), UPRIGHT)
    (kept,) = story.cast.add("Rex", path, look="a dog").photos
    assert Image.open(kept).info == {}
    assert not any(b"SECRET" in file.read_bytes() for file in planner.home.rglob("*") if file.is_file())


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", "jpg"), ("CMYK", "tif"), ("P", "gif"), ("RGBA", "webp")])
def test_every_colour_mode_reads_alike(tmp_path, mode, suffix):
    UPRIGHT.convert(mode, palette=Image.Palette.ADAPTIVE).save(path := tmp_path / f"photo.{suffix}")
    assert near(read_photo(path), UPRIGHT)


def test_transparency_deep_grey_and_profiles(tmp_path):
    Image.new("RGBA", (64, 64), (255, 0, 0, 0)).save(path := tmp_path / "photo.png")
    assert read_photo(path).getpixel((0, 0)) == NEUTRAL
    Image.new("I;16", (64, 64), 100 * 256).save(path)
    assert read_photo(path).getpixel((0, 0)) == (100, 100, 100)
    for profile in (ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"damaged"):
        UPRIGHT.save(path, icc_profile=profile)
        assert near(read_photo(path), UPRIGHT)


def test_48_megapixels_are_taken_and_more_than_the_limit_is_not(tmp_path):
    Image.new("L", (8064, 6048), 90).save(path := tmp_path / "large.jpg")
    assert read_photo(path).size == (1536, 1152)
    Image.new("1", (9000, 7000)).save(path := tmp_path / "larger.png")
    with pytest.raises(InputError, match="60 megapixels, and the limit is 50"):
        read_photo(path)


def test_a_bad_photo_is_named_and_changes_nothing(story, tmp_path):
    UPRIGHT.save(good := tmp_path / "good.jpg")
    UPRIGHT.resize((8, 8)).save(tmp_path / "tiny.png")
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:900])
    (tmp_path / "words.jpg").write_text("a dog")
    (tmp_path / "heavy.jpg").write_bytes(bytes(31 * 2**20))
    causes = {
        "tiny.png": "too small",
        "cut.jpg": "truncated",
        "words.jpg": "JPEG",
        "heavy.jpg": "30 MB",
        "no": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            story.cast.add("Rex", good, tmp_path / name, look="a dog")
    assert story.history() == []


def test_a_cast_member_is_known_to_the_screenwriter_and_a_rename_can_be_undone(story, llm):
    cast = story.cast
    cast.add("Rex", UPRIGHT, look="my brown dog")
    llm.replies.append([cue("return", "Rex"), enter("cat")])
    assert story.say("Rex meets a cat.").book.characters[0].prompt == "a brown dog"
    assert cast.rename("cat", "Tom").name == cast[2].name == "Tom"
    for name, cause in (("tom", "already has"), (" ", "A name is"), ("2", "no number"), ("a\0", "A name is")):
        with pytest.raises(InputError, match=cause):
            cast.rename("Rex", name)
    story.undo()
    assert [member.name for member in story.cast.values()] == ["Rex", ""]
