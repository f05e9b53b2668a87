"""The report's sections for a run on video: one for each face of each video."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from torchmes.corpus.labels import Labels
from torchmes.events import Events
from torchmes.features.named import Features, features_of
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.report.clips import ClipCache
from torchmes.report.legend import video_legend
from torchmes.report.movements import features_needed
from torchmes.report.page import MOST_PICTURED_EVENTS, Report, Section, pictured
from torchmes.report.plots import Plots
from torchmes.report.timeline import link_id
from torchmes.report.verdicts import Verdicts, judge
from torchmes.runs.results import Results
from torchmes.settings import Settings
from torchmes.spotting.stages import Stages


class _Face(NamedTuple):
    """What the report needs of one face's stages, which are too large to keep."""

    motion: Motion
    named: Features
    least_pd: Mapping[str, float]


class Describer:
    """Notes what it needs of each batch, and draws once all events are known: a label may match any face's.

    Args:
        recordings: The run's, by name.
        settings: The run's.
        clips: Gives the pictures of the face.
        intensity: Whether each event's intensity is shown too.
    """

    def __init__(
        self, recordings: Mapping[str, Recording], settings: Settings, clips: ClipCache, *, intensity: bool
    ) -> None:
        self._recordings = recordings
        self._settings = settings
        self._clips = clips
        self._intensity = intensity
        self._faces: list[_Face] = []

    def take(self, stages: Stages) -> None:
        """Note what is needed of one batch's `stages`. Any thread may call it."""
        settings, motions = self._settings, stages.batch.motions
        named = features_of(stages, settings, features_needed(by_paper=settings.spotter_name == "paper"))
        has_limits = settings.spotter_name == "default"  # no other spotter's are in pupil distances
        least_pd = stages.default.least_pd(settings.default) if has_limits else [{}] * len(motions)
        self._faces.extend(list(map(_Face, motions, named, least_pd)))

    def draw(self, report: Report, results: Results, *, threads: int) -> None:
        """Add every section to the `report`, from the run's scored `results` and on so many `threads`."""
        faces = defaultdict(list)
        for face in sorted(self._faces, key=lambda face: (face.motion.video, face.motion.person or 0)):
            faces[face.motion.video].append(face)
        events = results.events.by_video(faces)

        def draw_video(number: int, video: str) -> None:
            for section in self._sections(f"v{number}", faces[video], events[video], results.labels):
                report.add(section)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(draw_video, range(len(faces)), faces))

    def _sections(self, anchor: str, faces: Sequence[_Face], events: Events, known: Labels | None) -> Iterator[Section]:
        """One video's. Labels do not say whose they are, so their misses are shown with the first face."""
        labels, verdicts = None, None
        if known:
            first = faces[0].motion
            labels = known.table[known.table.video == first.video]
            unreviewed = known.unreviewed[known.unreviewed.video == first.video]
            to_judge = replace(_of_person(events, first.person), table=events.table)
            verdicts = judge(to_judge, labels, frame_count=first.frame_count, unreviewed=unreviewed)
        for face in faces:
            person = face.motion.person
            own_verdicts = verdicts
            if verdicts and person:
                pairs = zip(verdicts.of_events, events.table.face, strict=True)
                of_own_events = [verdict for verdict, owner in pairs if owner == person]
                own_verdicts = Verdicts(of_own_events, verdicts.misses if face is faces[0] else [])
            own_anchor = f"{anchor}f{person}" if person else anchor
            yield self._section(own_anchor, face, _of_person(events, person), labels, own_verdicts)

    def _section(
        self, anchor: str, face: _Face, events: Events, labels: pd.DataFrame | None, verdicts: Verdicts | None
    ) -> Section:
        motion = face.motion
        recording = self._recordings[motion.video]
        plots = Plots(motion, recording, settings=self._settings, named=face.named, clips=self._clips)
        listed = list(events)
        event_places = pictured(events)
        misses = verdicts.misses if verdicts else []
        pictured_misses = [miss for miss in misses if miss.onset < motion.frame_count][:MOST_PICTURED_EVENTS]

        shown = [listed[place] for place in event_places]
        shown += [plots.movements.labelled(miss.kind, miss.onset, miss.offset) for miss in pictured_misses]
        links = [[link_id(anchor, place + 1, where) for where in ("bar", "row")] for place in event_places]
        links += [[link_id(anchor, miss.place + 1, "label")] for miss in pictured_misses]
        regions, *clips = plots.pictures(shown, links)
        drawn = [[clip, plots.m_pattern(one), plots.displacement(one)] for one, clip in zip(shown, clips, strict=True)]
        figures = dict(zip(event_places, drawn, strict=False))
        of_misses = zip(pictured_misses, drawn[len(event_places) :], strict=True)
        if self._intensity:
            from torchmes.report.intensity_events import event_figures

            for place, more in event_figures(motion, events).items():
                figures[place] += more

        return Section(
            video=motion.video,
            face=motion.person,
            anchor=anchor,
            facts=f"{motion.frame_count} frames at {motion.fps:.4g} frames/s, analysed at {motion.rate_hz:.4g}.",
            events=events,
            timeline=plots.timeline(events, labels, anchor=anchor, missed={miss.place for miss in misses}),
            overview=[regions],
            figures=figures,
            verdicts=verdicts,
            miss_figures={miss.place: own for miss, own in of_misses},
            least_pd=face.least_pd,
            usable_share=float(plots.movements.usable.mean()),
            legend=video_legend(self._settings.spotter_name, intensity=self._intensity),
        )


def _of_person(events: Events, person: int | None) -> Events:
    """With None, all of them: one followed face may pass from person to person at a cut."""
    if person is None:
        return events
    tables = (events.table, events.unusable, events.speech)
    return Events(*(table[table.face == person].reset_index(drop=True) for table in tables))
