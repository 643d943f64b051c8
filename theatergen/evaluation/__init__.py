"""The paper's benchmark: scores for any system's pictures, a human study, and new dialogues. Loads no torch."""

from theatergen.evaluation.dataset import write_dataset
from theatergen.evaluation.judges import Judges, load_judges
from theatergen.evaluation.report import write_report
from theatergen.evaluation.results import METRICS, Dialogue, Estimate, Scores
from theatergen.evaluation.scoring import RemoteJudges, score
from theatergen.evaluation.study import Study

__all__ = [
    "METRICS",
    "Dialogue",
    "Estimate",
    "Judges",
    "RemoteJudges",
    "Scores",
    "Study",
    "load_judges",
    "score",
    "write_dataset",
    "write_report",
]
