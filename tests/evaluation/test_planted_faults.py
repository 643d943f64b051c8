import pytest

from benchmarks.planted_faults import compose, script
from tests.evaluation import toys
from theatergen.evaluation import score
from theatergen.evaluation.results import EDITS


@pytest.fixture
def scores(tmp_path):
    def planted(task, fault):
        dialogues = compose(script(task, 3, toys.POOLS), tmp_path / fault, fault, toys.figure, toys.POOLS)
        return score(dialogues, toys.judges()).to_dict()

    return planted


def test_right_pictures_reach_the_ceiling(scores):
    right = scores("editing", "nothing")
    assert [right[metric] for metric in (*EDITS, "aTIS")] == [100] * 5
    assert right["aCCS"] > 99 and right["aFID"] < 0.01


@pytest.mark.parametrize("fault", EDITS)
def test_a_fault_fails_its_own_edit_and_no_other(scores, fault):
    wrong = scores("editing", fault)
    assert {edit: wrong[edit] for edit in EDITS} == {edit: 0 if edit == fault else 100 for edit in EDITS}
    assert (wrong["aTIS"] < 100) == (fault == "attribute")


@pytest.mark.parametrize("fault", ["identity", "recoloured", "absence"])
def test_consistency_falls_with_a_stranger_or_an_absence(scores, fault):
    right, wrong = scores("story", "nothing"), scores("story", fault)
    assert wrong["aCCS"] < right["aCCS"] - 10 and wrong["aFID"] > right["aFID"] + 0.1
    assert [right[edit] for edit in EDITS] == [None] * 4
