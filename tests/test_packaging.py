import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import theatergen

ROOT = Path(__file__).parents[1]


def test_the_pocket_weights_stay_within_32_megabytes():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "theatergen").rglob("*.safetensors")) <= 32e6


def test_a_wheel_draws_from_words_outside_the_checkout(tmp_path):
    def run(*arguments, **options):
        result = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("-m", "pip", "install", "--no-deps", "--target", "site", ROOT)
    installed = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert run("-c", "import theatergen; print(theatergen.__file__)", **installed).startswith(str(tmp_path))
    (tmp_path / "pets.txt").write_text("A rabbit in a park.")
    frame = json.loads(run("-m", "theatergen", "tell", "pets.txt", "--models", "pocket", "--json", **installed))
    assert Path(frame["image"]).exists() and not frame["notes"]
    assert "rabbit" in frame["book"]["characters"][0]["prompt"]


def test_the_public_signatures_can_be_inspected():
    assert "llm" in inspect.signature(theatergen.Theater).parameters
    for kind in (theatergen.Theater, theatergen.Story, theatergen.Frame):
        for _, method in inspect.getmembers(kind, inspect.isfunction):
            assert inspect.signature(method).parameters
