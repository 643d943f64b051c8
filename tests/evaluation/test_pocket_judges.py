from PIL import Image, ImageOps

from theatergen import Theater
from theatergen.book.script import Line
from theatergen.evaluation import Dialogue, load_judges, score
from theatergen.evaluation.results import EDITS

LEFT, RIGHT = [40, 200, 180, 180], [290, 200, 180, 180]
TURNS = [
    ("An apple to the left of a car", [["an apple", LEFT, 1], ["a car", RIGHT, 2]], ""),
    ("Make the apple blue", [["a blue apple", LEFT, 1], ["a car", RIGHT, 2]], ""),
    ("Take it away", [["a car", RIGHT, 2]], "a blue apple"),
    ("Two of them", [["a car", LEFT, 2], ["a car", RIGHT, 2]], ""),
]


def test_they_pass_pocket_frames_and_fail_frames_that_ignore_each_edit(tmp_path):
    lines = [Line.staged({"objects": o, "background": "empty background", "negative": n}, text) for text, o, n in TURNS]
    frames = [Image.open(frame.path) for frame in Theater("pocket", seed=0).story("one").tell(lines)]
    judges = load_judges("pocket")

    def scores(pictures):
        for number, picture in enumerate(pictures, 1):
            picture.save(tmp_path / f"turn{number}.png")
        return score([Dialogue("one", lines, tmp_path)], judges).to_dict()

    right, wrong = scores(frames), scores([ImageOps.mirror(frames[0]), *frames[:3]])
    assert [(right[edit], wrong[edit]) for edit in EDITS] == [(100, 0)] * 4
    assert right["aCCS"] > 85 and wrong["aCCS"] < right["aCCS"] and wrong["aFID"] > right["aFID"]
    assert right["aTIS"] is None and "dinov2-small" in judges.names["likeness"]
