"""Playing many stories: one after another, or with Ray several at once."""

import threading
from collections.abc import Callable, Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from theatergen import Frame, Progress, Story, Theater
from theatergen.cluster.cluster import Cluster, spread
from theatergen.interfaces.cli.album import Album
from theatergen.interfaces.cli.terminal import ProgressBar, show, warn
from theatergen.renderers.job import Report

OnFrame = Callable[[Frame], None]


@dataclass(frozen=True)
class Run:
    theater: Theater
    cluster: Cluster | None
    out: Path | None  # for the pictures, and a contact sheet of each story
    as_json: bool

    def play[T](self, sources: Mapping[str, T], play: Callable[[Story, T, OnFrame, Report], str | None]) -> None:
        """`play` is given what to call with each frame and each step, and may return a last word on the story."""
        for name in sources:  # a bad name stops the run before it starts
            self.theater.story(name)
        terminal, bar, finished = threading.Lock(), ProgressBar(), 0

        def play_one(name: str, report: Report) -> None:
            nonlocal finished
            album = Album(self.out, name) if self.out and not self.theater.plan_only else None

            def on_frame(frame: Frame) -> None:
                frame = replace(frame, path=album.add(frame)) if album else frame
                with terminal:
                    bar.clear()
                    show(frame, self.as_json)

            def on_progress(progress: Progress) -> None:
                report(progress)
                if self.cluster and len(sources) > 1:
                    progress = Progress("stories", f"{finished:,} of {len(sources):,} done", finished, len(sources))
                with terminal:
                    bar.update(progress)

            last_word = play(self.theater.story(name), sources[name], on_frame, on_progress)
            sheets = [f"Contact sheet: {sheet}" for sheet in album.write_sheets()] if album else []
            with terminal:
                finished += 1
                bar.clear()
                for line in filter(None, [*sheets, last_word]):
                    warn(line)

        with self.cluster or nullcontext(), closing(self.theater), bar:
            spread(self.cluster, play_one, sources)
