"""Reading a user's TOML file."""

import re

import pytest

from theatergen.errors import InputError
from theatergen.tools.model_sets import model_set

MINE = 'extends = "sdxl"\n\n[checkpoint]\nsource = "weights/mine.safetensors"\n\n[frames]\nsteps = 8\n'


def read(folder, text):
    (folder / "mine.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return model_set(folder / "mine.toml")


def test_a_file_changes_only_the_keys_it_names(tmp_path):
    mine, sdxl = read(tmp_path, MINE), model_set("sdxl")
    assert mine.frames == sdxl.frames.model_copy(update={"steps": 8})
    assert {key for key, value in mine if value != getattr(sdxl, key)} == {"name", "checkpoint", "frames"}


def test_a_bom_and_crlf_change_nothing(tmp_path):
    assert read(tmp_path, "\ufeff" + MINE.replace("\n", "\r\n")) == read(tmp_path, MINE)


def test_another_source_drops_the_old_revision_and_files(tmp_path):
    base = read(tmp_path, 'extends = "sd15"\nbase.source = "someone/model"').base
    assert (base.source, base.revision, base.variant, base.files) == ("someone/model", None, None, ())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("weights/mine.safetensors", "sets/weights/mine.safetensors"),
        ("models/present", "sets/models/present"),
        ("../beside", "beside"),
        ("absent", "sets/absent"),
        ("a/deep/folder", "sets/a/deep/folder"),
        ("~/mine", "user/mine"),
    ],
)
def test_paths_count_from_the_file(source, expected, tmp_path, monkeypatch):
    (tmp_path / "sets/models/present").mkdir(parents=True)
    (tmp_path / "sets/mine.toml").write_text(f'extends = "sd15"\nloras = [{{ source = "{source}" }}]')
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    assert model_set("sets/mine.toml").loras[0].source == str(tmp_path / expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "sd15"\nchekpoint.source = "a/b"', "chekpoint"),
        ('extends = "sd15"\nframes.step = 3', "frames.step"),
        ('extends = "sd15"\nloras = [{ source = "a/b", weight = 1 }]', "loras.0.weight"),
        ('extends = "sd15"\nloras = [{ source = "a/b", scale = nan }]', "loras.0.scale"),
        ('extends = "sd15"\ncheckpoint = "mine.safetensors"', "checkpoint"),
        ('extends = "sd15"\ncheckpoint.source = ""', "checkpoint.source"),
        ('extends = "sd15"\nframe_side = 500', "frame_side"),
        ('extends = "pocket"\nscreen = true', "safety_checker"),
        ('extends = "sd3"', "Unknown model set 'sd3'. Choose sd15, sdxl"),
        ("", 'extends = "sd15"'),
        ("extends = sd15", "line 1"),
        (MINE.encode("utf-16"), "utf-8"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.toml"):
        model_set(tmp_path / "absent.toml")


def test_the_fingerprint_follows_local_weights(tmp_path):
    file = tmp_path / "weights/mine.safetensors"
    file.parent.mkdir()
    file.write_bytes(b"first")
    before = read(tmp_path, MINE).fingerprint
    assert read(tmp_path, MINE).fingerprint == before
    file.write_bytes(b"retrained")
    assert read(tmp_path, MINE).fingerprint != before
