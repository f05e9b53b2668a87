"""Scripts that behave more like people: long and overlapping expressions among speech, head turns and hands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd

from torchmes.corpus.actions import ACTION_UNITS, UPPER_ACTIONS
from torchmes.corpus.behaviour import Cover, Shake, Span, Speech, Turn
from torchmes.corpus.repertoire import GAP_S, GLANCE_EVERY_S, INSET_S, OPENING_S, SCENE_S, Range
from torchmes.corpus.scenes import Part, SceneWriter, ends_of, shuffled_forever
from torchmes.corpus.script import LONGEST_MICRO_S, Act, Script

_Item = TypeVar("_Item")
_MARGIN_S = 0.3  # labels of rest and speech keep this far from what would make them doubtful
_SHORTEST_STRETCH_S = 0.5  # a shorter piece of rest or speech gets no label


@dataclass(frozen=True)
class LifelikeScript(Script):
    """A script in which acts that start and end together are one expression, named by its action units."""

    firm_eyes: bool = True

    def labels(self, video: str, fps: float) -> pd.DataFrame:
        """The columns of `Script.labels`, then `action_units`, with one row for each expression.

        Args:
            video: The video's name.
            fps: Its frames per second.
        """
        groups = self._together()
        largest = tuple(max(acts, key=lambda act: act.amplitude_pd) for acts in groups)
        table = Script(self.duration_s, largest).labels(video, fps)
        table["action"] = [" + ".join(act.action for act in acts) for acts in groups]
        table["action_units"] = [_unit_names(acts) for acts in groups]
        return table

    def stretches(self, video: str, fps: float) -> pd.DataFrame:
        """The truth that `evaluation.stretches` scores against: `video, what, onset, offset, action_units`.

        Micro-expressions are `planted`, and a hand on its way is `unsure`. Speech is left unlabelled under an
        expression of the lower face, whose event would otherwise count as a false one.

        Args:
            video: The video's name.
            fps: Its frames per second.
        """
        expressions = [
            ("planted" if acts[0].duration_s <= LONGEST_MICRO_S else "expression", ends_of(acts[0]), _unit_names(acts))
            for acts in self._together()
        ]
        lower_face = [act for act in self.expressions if act.action not in UPPER_ACTIONS]
        speech = [ends for sentence in self.speech for ends in _free_of(ends_of(sentence), lower_face)]
        rest = _free_of((0, self.duration_s), [*self.expressions, *self.speech, *self.covers])
        others = [("speech", ends) for ends in speech] + [("rest", ends) for ends in rest]
        for cover in self.covers:
            arrival_s = cover.onset_s + cover.travel_s
            departure_s = cover.offset_s - cover.travel_s
            others.append(("unsure", (cover.onset_s, arrival_s - 1 / fps)))
            others.append(("covered", (arrival_s, departure_s)))
            others.append(("unsure", (departure_s + 1 / fps, cover.offset_s)))

        last_frame = round(self.duration_s * fps) - 1
        rows = [
            (video, what, round(onset_s * fps), min(round(offset_s * fps), last_frame), units)
            for what, (onset_s, offset_s), units in expressions + [(what, ends, "") for what, ends in others]
        ]
        table = pd.DataFrame(rows, columns=["video", "what", "onset", "offset", "action_units"])
        return table.sort_values("onset", kind="stable", ignore_index=True)

    def _together(self) -> list[list[Act]]:
        groups: dict[Range, list[Act]] = {}
        for act in self.expressions:
            groups.setdefault(ends_of(act), []).append(act)
        return [groups[ends] for ends in sorted(groups)]


def _unit_names(acts: Sequence[Act]) -> str:
    prefixes = {"both": "AU", "left": "L", "right": "R"}
    units = {(unit, prefixes[act.side]) for act in acts for unit in ACTION_UNITS[act.action]}
    return " ".join(f"{prefix}{unit}" for unit, prefix in sorted(units))


def _free_of(whole: Range, parts: Sequence[Part]) -> list[Range]:
    """What is left of a stretch of time, away from all `parts`."""
    start_s, end_s = whole
    pieces = []
    for onset_s, offset_s in sorted(map(ends_of, parts)):
        pieces.append((start_s, min(onset_s - _MARGIN_S, end_s)))
        start_s = max(start_s, offset_s + _MARGIN_S)
    pieces.append((start_s, end_s))
    return [(first_s, last_s) for first_s, last_s in pieces if last_s - first_s >= _SHORTEST_STRETCH_S]


def lifelike_script(duration_s: float, *, seed: int = 0, silent: bool = False) -> LifelikeScript:
    """Scenes in a random order, with rest between them, and blinks and gaze shifts throughout.

    It takes about two minutes to show each kind of scene once.

    Args:
        duration_s: The script's length.
        seed: The same seed gives the same script.
        silent: Leaves out speech. Only a silent video shows whether expressions are taken for speech.
    """
    writer = SceneWriter(seed)
    kinds = writer.silent_scenes() if silent else writer.silent_scenes() + writer.spoken_scenes()
    scenes = shuffled_forever(kinds, writer.rng)
    parts: list[Part] = []
    onset_s = OPENING_S
    while (room_s := duration_s - GAP_S[0] - onset_s) >= SCENE_S[0]:
        draw = next(scenes)
        scene = draw(Span(onset_s, min(writer.between(SCENE_S), room_s)))
        offset_s = max(ends_of(part)[1] for part in scene)
        if offset_s <= duration_s - INSET_S:
            parts += scene
            onset_s = offset_s + writer.between(GAP_S)

    def of_type(kind: type[_Item]) -> tuple[_Item, ...]:
        return tuple(part for part in parts if isinstance(part, kind))

    return LifelikeScript(
        duration_s,
        of_type(Act),
        glances_s=tuple(writer.moments(duration_s, GLANCE_EVERY_S)),
        seed=seed,
        speech=of_type(Speech),
        turns=of_type(Turn),
        covers=of_type(Cover),
        shakes=of_type(Shake),
        eye_movements=writer.eye_movements(duration_s, of_type(Act)),
    )
