"""The benchmark's commands. They import it only when run, so that other commands start quickly."""

from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from theatergen import InputError, LLMError, Progress
from theatergen.book.script import read_script
from theatergen.interfaces.cli.album import folder_name
from theatergen.interfaces.cli.files import read_text
from theatergen.interfaces.cli.options import AsJson, Device, Ray
from theatergen.interfaces.cli.terminal import ProgressBar, show_json, warn

if TYPE_CHECKING:
    from theatergen.evaluation import Dialogue, Scores

LISTED = 10  # unreadable pictures on the terminal; the report has them all


def score(
    file: Annotated[Path, Argument(help="JSON dialogues whose turns have `objects`.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="Holds <dialogue>/turn<K>.png.")],
    models: Annotated[str, Option(help="The encoders that judge: paper or pocket.")] = "paper",
    protocol: Annotated[
        Literal["sound", "published"], Option(help="Only the published one compares with the paper's tables.")
    ] = "sound",
    out: Annotated[Path | None, Option(help="Where the report and the journal go.", show_default="DIR")] = None,
    study: Annotated[Path | None, Option(help="Add these pictures to the blind human study in this folder.")] = None,
    ratings: Annotated[list[Path] | None, Option(help="A filled sheet of the study. Repeat for each rater.")] = None,
    device: Device = None,
    ray: Ray = None,
    as_json: AsJson = False,
) -> None:
    """Score any system's pictures of a script. Run again, it resumes."""
    from theatergen import evaluation

    dialogues = _dialogues(file, folder)
    if ratings and not study:
        raise InputError("--ratings needs --study, the folder whose key says what was rated.")
    panel = evaluation.Study(study) if study else None
    agreements = panel.correlate(ratings) if panel and ratings else []
    try:
        (out := out or folder).mkdir(parents=True, exist_ok=True)
        (journal := out / "scores.sqlite").touch()
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another folder with --out.") from None
    remote = None if ray is None else evaluation.RemoteJudges(ray, models, device)
    judges = remote or evaluation.load_judges(models, device)
    with closing(remote) if remote else nullcontext(), ProgressBar() as bar:

        def show(done: int) -> None:
            bar.update(Progress("scoring", f"{100 * done // len(dialogues)}%", done, len(dialogues)))

        scores = evaluation.score(dialogues, judges, protocol=protocol, journal=journal, on_progress=show)
    evaluation.write_report(
        scores, report := out / f"report{'-published' * (protocol == 'published')}.html", agreements
    )
    _warn_of_gaps(scores)
    warn(f"Judged by {'; '.join(dict.fromkeys(scores.judges.values()))}. Report: {report}")
    if panel and not ratings:
        panel.add(scores)
        warn(f"Give each rater a copy of {panel.raters}, and keep the key beside it to yourself.")
    if as_json:
        show_json(scores.to_dict() | ({"human": [row._asdict() for row in agreements]} if ratings else {}))
        return
    for metric in evaluation.METRICS:
        found = scores.estimates.get(metric)
        interval = "  95%: {:.1f} to {:.1f}".format(*found.interval) if found and found.interval else ""
        typer.echo(f"{metric:<10}" + (f"{found.value:7.1f}  n={found.dialogues}{interval}" if found else f"{'-':>7}"))
    for row in agreements:
        measures = "tau {:.2f}, rho {:.2f}, r {:.2f}".format(*row[-3:]) if row.pearson is not None else "undefined"
        typer.echo(f"{row.metric} against the ratings of {row.question}: {measures}  n={row.items}")


def dataset(
    file: Annotated[Path, Argument(help="The JSON script to write, or to carry on.")],
    task: Annotated[Literal["story", "editing"], Option(help="Which half of the benchmark.")] = "story",
    count: Annotated[int, Option(min=1, help="How many dialogues the file is to hold.")] = 10,
    llm: Annotated[str | None, Option(help="openai:MODEL or hf:REPO.", show_default="the default Screenwriter")] = None,
    seed: Annotated[int, Option(help="Decides each dialogue's characters, scene and edits.")] = 0,
    pools: Annotated[
        Path | None, Option(help="A TOML file of your own characters, objects, scenes or colours.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model write dialogues like CMIGBench's. Run again, it resumes."""
    from theatergen.evaluation import write_dataset

    failures = 0
    for name, failure in write_dataset(file, task, count, llm, seed=seed, pools=pools):
        failures += bool(failure)
        if as_json:
            show_json({"dialogue": name, "error": failure or None})
        else:
            warn(f"Gave up {name}: {failure}" if failure else f"Wrote {name}")
    if failures:
        raise LLMError(f"{file} lacks {failures} of its {count} dialogues. Run again to retry them.")
    if not as_json:
        typer.echo(file)


def _dialogues(file: Path, folder: Path) -> "list[Dialogue]":
    from theatergen.evaluation import Dialogue

    text = read_text(file)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of pictures.")
    try:
        return [
            Dialogue(name, lines, folder / folder_name(name)) for name, lines in read_script(text, "", True).items()
        ]
    except InputError as error:
        raise InputError(f"Cannot score {file}: {str(error).rstrip('.')}.") from None


def _warn_of_gaps(scores: "Scores") -> None:
    if unreadable := scores.unreadable:
        warn(f"Missing or unreadable pictures: {len(unreadable)}")
    for path, why in unreadable[:LISTED]:
        warn(f"  {path}: {why}")
    if partial := sum(bool(result.unjudged) for _, result in scores.results):
        warn(f"Dialogues with something left out, for which the report gives the reason: {partial}")
