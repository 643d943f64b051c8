import tracemalloc
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
from scipy import stats
from torch_fidelity.metric_fid import KEY_METRIC_FID, fid_features_to_statistics, fid_statistics_to_metric

from tests.evaluation.toys import EDITING, LEFT, Shapes, drawn, judges, line
from theatergen import InputError, StoreError
from theatergen.evaluation import score, write_report
from theatergen.evaluation.results import Sides
from theatergen.evaluation.statistics import accuracy, frechet, mean, pooled_frechet


def test_a_run_resumes_and_notices_what_has_changed(tmp_path):
    dialogues = [drawn(tmp_path / "a", EDITING), drawn(tmp_path / "b", EDITING, {4: []})]
    journal, fresh = tmp_path / "journal", score(dialogues, judges()).estimates

    def calls(judge):
        estimates = score(dialogues, judge, journal=journal).estimates
        return judge.detector.calls, estimates

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score(dialogues, first := judges(), journal=journal, on_progress=interrupt)
    assert calls(judges()) == (first.detector.calls, fresh)
    assert calls(judges()) == (0, fresh)

    class Other(Shapes):
        pass

    assert calls(replace(judges(), detector=Other()))[0] == 2 * first.detector.calls
    drawn(tmp_path / "b", EDITING)
    assert (fresh["numeracy"].value, calls(judges())[1]["numeracy"].value) == (50, 100)


def test_missing_and_damaged_pictures_fail_and_are_listed(tmp_path):
    dialogue = drawn(tmp_path, EDITING, {1: None})
    dialogue.picture(2).rename(tmp_path / "turn 2.png")
    dialogue.picture(3).write_bytes(dialogue.picture(3).read_bytes()[:100])
    dialogue.picture(4).write_text("an error page")
    scores = score([dialogue], judges())
    assert [path.name for path, _ in scores.unreadable] == ["turn1.png", "turn3.png", "turn4.png"]
    assert scores.to_dict() | {"aFID": 0} == {
        "aCCS": 0, "aFID": 0, "aTIS": 25, "spatial": 0, "attribute": 100, "negative": 0, "numeracy": 0
    }  # fmt: skip


def test_a_damaged_journal_and_an_unknown_protocol_are_named(tmp_path):
    (tmp_path / "journal").write_text("notes" * 100)
    with pytest.raises(StoreError, match=r"journal .* not a database"):
        score([], judges(), journal=tmp_path / "journal")
    with pytest.raises(InputError, match="sound or published"):
        score([], judges(), protocol="paper")


def test_the_intervals_agree_with_scipy():
    assert np.allclose(
        accuracy([100] * 9 + [0]).interval, 100 * np.array(stats.binomtest(9, 10).proportion_ci(method="wilson"))
    )
    values = [70, 80, 75, 90]
    assert np.allclose(mean(values).interval, stats.ttest_1samp(values, 0).confidence_interval())
    assert mean([70]).interval is None


@pytest.mark.parametrize("count", [6, 600])
def test_streamed_and_projected_fid_equal_the_librarys(count):
    first, later = np.random.default_rng(0).normal([[[0]], [[0.5]]], size=(2, count, 32)).astype(np.float32)
    sides = [fid_features_to_statistics(torch.tensor(side).double()) for side in (first, later)]
    expected = pytest.approx(fid_statistics_to_metric(*sides, False)[KEY_METRIC_FID], rel=1e-5)
    pooled = pooled_frechet(lambda: (Sides(first[k : k + 2], later[k : k + 2]) for k in range(0, count, 2)))
    assert pooled.value == expected and frechet(Sides(first, later)) == expected
    assert pooled.interval is None if count == 6 else pooled.interval[0] < pooled.value < pooled.interval[1]


def test_features_are_not_held_in_memory():
    def peak(count):
        tracemalloc.start()
        pooled_frechet(lambda: (Sides(*np.ones((2, 4, 128), np.float32)) for _ in range(count)))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(2500) < 1.2 * peak(600)


def test_the_report_shows_the_worst_case_and_keeps_text_as_text(tmp_path):
    class Page(HTMLParser):
        def __init__(self, path):
            super().__init__()
            self.tags, self.text = [], ""
            self.feed(path.read_text("utf-8"))

        def handle_starttag(self, tag, _):
            self.tags.append(tag)

        def handle_data(self, data):
            self.text += data

    words = '<script>"Tom & Jerry"</script> {{ 7 * 7 }}'
    lines = [line([[f"a {colour} ball, {words}", LEFT, 1]], words) for colour in ("red", "blue")]
    dialogues = [
        drawn(tmp_path / "a", lines, {2: [("a green ball", LEFT)]}, words),
        drawn(tmp_path / "b", lines, {1: None}),
    ]
    write_report(score(dialogues, judges(text=None)), tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags and page.tags.count("img") == 2
    for expected in (
        f"{words} is green",
        "Worst by attribute",
        "b/turn1.png: No such file",
        "Thumbnails",
        "9.5 to 90.5",
    ):
        assert expected in page.text
