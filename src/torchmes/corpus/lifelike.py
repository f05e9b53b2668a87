"""Scripts that behave more like people: long and overlapping expressions among speech, head turns and hands."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from torchmes.corpus.actions import ACTION_UNITS, UPPER_ACTIONS, Side
from torchmes.corpus.behaviour import Cover, Shake, Span, Speech, Turn
from torchmes.corpus.script import LONGEST_MICRO_S, Act, Script

_Item = TypeVar("_Item")
_Part = Act | Span
_Range = tuple[float, float]

# From plain to strong, in pupil distances. A real smile moves the corners 0.05 to 0.15, brows rise 0.03 to 0.1, and
# the chin of a wide open mouth drops 0.19 by the face mesh. The rest are set in proportion, by eye.
_SIZES_PD: dict[str, _Range] = {
    "brow raise": (0.04, 0.1),
    "inner brow raise": (0.03, 0.07),
    "outer brow raise": (0.03, 0.08),
    "frown": (0.03, 0.07),
    "upper lid raise": (0.02, 0.035),
    "lid tighten": (0.02, 0.04),
    "cheek raise": (0.03, 0.05),
    "nose wrinkle": (0.035, 0.07),
    "upper lip raise": (0.035, 0.07),
    "smile": (0.05, 0.11),
    "broad smile": (0.1, 0.16),
    "dimple": (0.035, 0.06),
    "corner down": (0.035, 0.07),
    "chin raise": (0.035, 0.07),
    "pucker": (0.06, 0.12),
    "lip stretch": (0.05, 0.1),
    "lip press": (0.025, 0.045),
    "lips part": (0.05, 0.1),
    "mouth open": (0.1, 0.22),
}
# Actions that start and end together, after the FACS prototypes of surprise, anger, sadness, fear, disgust and joy.
_COMBINED = (
    ("brow raise", "upper lid raise", "mouth open"),
    ("frown", "lid tighten", "lip press"),
    ("inner brow raise", "corner down", "chin raise"),
    ("upper lid raise", "lip stretch", "lips part"),
    ("nose wrinkle", "upper lip raise"),
    ("smile", "cheek raise"),
)
_SMILES = ("smile", "broad smile")
_UPPER_TWITCHES = ("brow raise", "inner brow raise", "outer brow raise", "frown")
_LOWER_TWITCHES = ("smile", "dimple", "corner down", "chin raise", "lip stretch", "upper lip raise")
_TWITCHES = (*_UPPER_TWITCHES, *_LOWER_TWITCHES, "upper lid raise", "lid tighten", "nose wrinkle", "lip press")
_ONE_SIDED, _ONE_SIDED_SHARE = ("smile", "dimple", "outer brow raise"), 0.25  # as in a smirk or a cocked brow

_TWITCH_PD, _TWITCH_S = (0.018, 0.032), (0.3, 0.48)  # as planted in the real test clips
_HOLD_S = (2.0, 30.0)
_FLASH_S = (0.7, 1.3)  # as the brow raises in the real test clips
_WAVER = (0.1, 0.3)  # this and the timings below are guesses at ordinary behaviour
_RELEASE_S = (0.4, 1.0)
_SCENE_S = (3.0, 5.0)
_GAP_S = (1.2, 2.2)  # of rest after a scene
_OPENING_S = 2.0  # of rest before the first
_INSET_S = 0.8  # what overlaps something longer keeps this far from its ends, and so is an event of its own
_SPEECH_SIZE = (0.7, 1.3)
_LARGEST_POSE = (30.0, 25.0, 15.0, 0.2)  # yaw, pitch and roll in degrees, and lean: all that a depth warp bears
_LARGE_SHARE = (0.6, 1.0)  # of that, along a turn's main axis
_SMALL_SHARE = 0.25  # of that, at most, along its other axes and in speech
_QUICK_TURN_S, _SLOW_TURN_S = (0.3, 0.5), (0.9, 1.5)  # the face mesh shows real heads at up to 135 degrees a second
_SHAKE_PD = (0.03, 0.08)
_BLINK_EVERY_S, _BLINK_S, _BLINK_PD = 4.0, (0.2, 0.35), 0.16  # 15 a minute, far enough to shut any eye
_GLANCE_EVERY_S = 7.0
_GAZE_EVERY_S, _GAZE_S, _GAZE_PD = 9.0, (0.6, 2.0), (0.02, 0.045)  # an eyeball of 12 mm radius, turned 6 to 14 degrees
_SACCADE_S = 0.08

_MARGIN_S = 0.3  # labels of rest and speech keep this far from what would make them doubtful
_SHORTEST_STRETCH_S = 0.5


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
            ("planted" if acts[0].duration_s <= LONGEST_MICRO_S else "expression", _ends(acts[0]), _unit_names(acts))
            for acts in self._together()
        ]
        lower_face = [act for act in self.expressions if act.action not in UPPER_ACTIONS]
        speech = [ends for sentence in self.speech for ends in _free_of(_ends(sentence), lower_face)]
        rest = _free_of((0, self.duration_s), [*self.expressions, *self.speech, *self.covers])
        others = [("speech", ends) for ends in speech] + [("rest", ends) for ends in rest]
        for cover in self.covers:
            arrival_s, departure_s = cover.onset_s + cover.travel_s, cover.offset_s - cover.travel_s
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
        groups: dict[_Range, list[Act]] = {}
        for act in self.expressions:
            groups.setdefault(_ends(act), []).append(act)
        return [groups[ends] for ends in sorted(groups)]


def _ends(part: _Part) -> _Range:
    return part.onset_s, part.onset_s + part.duration_s


def _unit_names(acts: Sequence[Act]) -> str:
    prefixes = {"both": "AU", "left": "L", "right": "R"}
    units = {(unit, prefixes[act.side]) for act in acts for unit in ACTION_UNITS[act.action]}
    return " ".join(f"{prefix}{unit}" for unit, prefix in sorted(units))


def _free_of(whole: _Range, parts: Sequence[_Part]) -> list[_Range]:
    """What is left of a stretch of time, away from all `parts`."""
    start_s, end_s = whole
    pieces = []
    for onset_s, offset_s in sorted(map(_ends, parts)):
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
    writer = _Writer(seed)
    scenes = _shuffled_forever(writer.silent_scenes() + ([] if silent else writer.spoken_scenes()), writer.rng)
    parts: list[_Part] = []
    onset_s = _OPENING_S
    while (room_s := duration_s - _GAP_S[0] - onset_s) >= _SCENE_S[0]:
        scene = next(scenes)(Span(onset_s, min(writer.between(_SCENE_S), room_s)))
        offset_s = max(_ends(part)[1] for part in scene)
        if offset_s <= duration_s - _INSET_S:
            parts += scene
            onset_s = offset_s + writer.between(_GAP_S)

    def of_type(kind: type[_Item]) -> tuple[_Item, ...]:
        return tuple(part for part in parts if isinstance(part, kind))

    return LifelikeScript(
        duration_s,
        of_type(Act),
        glances_s=tuple(writer.moments(duration_s, _GLANCE_EVERY_S)),
        seed=seed,
        speech=of_type(Speech),
        turns=of_type(Turn),
        covers=of_type(Cover),
        shakes=of_type(Shake),
        eye_movements=writer.eye_movements(duration_s, of_type(Act)),
    )


def _shuffled_forever(items: Sequence[_Item], rng: np.random.Generator) -> Iterator[_Item]:
    """Each item once before any comes again."""
    while True:
        yield from (items[place] for place in rng.permutation(len(items)))


class _Writer:
    """Draws scenes. Each starts with the span that it is given, and a few outlast it."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._singles = _shuffled_forever(list(_SIZES_PD), self.rng)
        self._combinations = _shuffled_forever(_COMBINED, self.rng)

    def silent_scenes(self) -> list[Callable[[Span], list[_Part]]]:
        expressions = [self._single, self._single, self._combined, self._long_hold]
        overlaps = [self._flash_in_smile, self._twitch_on_hold]
        others = [self._twitch_at_rest, self._twitch_in_turn, self._turns, self._shaking, self._hand, self._rest]
        return [*expressions, *overlaps, *others]

    def spoken_scenes(self) -> list[Callable[[Span], list[_Part]]]:
        return [self._sentence, self._flash_in_sentence, self._twitch_in_sentence, self._smile_in_sentence]

    def between(self, limits: _Range) -> float:
        return float(self.rng.uniform(*limits))

    def moments(self, duration_s: float, every_s: float) -> list[float]:
        return sorted(self.rng.uniform(0, duration_s, round(duration_s / every_s)).tolist())

    def eye_movements(self, duration_s: float, expressions: Sequence[Act]) -> tuple[Act, ...]:
        """Blinks and vertical gaze shifts. None hides another, or a brief movement of the lids."""
        blinks = [
            Act("lids close", onset_s, self.between(_BLINK_S), _BLINK_PD)
            for onset_s in self.moments(duration_s, _BLINK_EVERY_S)
        ]
        gazes = [
            Act(action, onset_s, self.between(_GAZE_S), self.between(_GAZE_PD), "held", ramps_s=(_SACCADE_S,) * 2)
            for action in ("look up", "look down")
            for onset_s in self.moments(duration_s, 2 * _GAZE_EVERY_S)
        ]
        lid_twitches = [act for act in expressions if "lid" in act.action and act.duration_s <= LONGEST_MICRO_S]
        kept: list[Act] = []
        for act in gazes + blinks:
            onset_s, offset_s = _ends(act)
            if all(offset_s < first_s or last_s < onset_s for first_s, last_s in map(_ends, lid_twitches + kept)):
                kept.append(act)
        return tuple(kept)

    def _one_of(self, options: Sequence[_Item]) -> _Item:
        return options[int(self.rng.integers(len(options)))]

    def _side(self, action: str) -> Side:
        if action in _ONE_SIDED and self.rng.random() < _ONE_SIDED_SHARE:
            return "left" if self._one_of((True, False)) else "right"
        return "both"

    def _inside(self, span: Span, duration_s: float) -> float:
        """An onset for something of `duration_s` well inside a span."""
        return self.between((span.onset_s + _INSET_S, span.offset_s - _INSET_S - duration_s))

    def _held(self, actions: Sequence[str], span: Span) -> list[_Part]:
        rise_s = self.between(_RELEASE_S) / 2  # expressions come quicker than they go
        ramps_s = rise_s, self.between(_RELEASE_S)
        timing = Act("", span.onset_s, span.duration_s, 0, "held", waver=self.between(_WAVER), ramps_s=ramps_s)
        side = self._side(actions[0]) if len(actions) == 1 else "both"
        return [replace(timing, action=one, amplitude_pd=self.between(_SIZES_PD[one]), side=side) for one in actions]

    def _flash(self, span: Span) -> Act:
        duration_s = self.between(_FLASH_S)
        size_pd = self.between(_SIZES_PD["brow raise"])
        return Act("brow raise", self._inside(span, duration_s), duration_s, size_pd, "held")

    def _twitch(self, actions: Sequence[str], span: Span) -> Act:
        action, duration_s = self._one_of(actions), self.between(_TWITCH_S)
        return Act(
            action, self._inside(span, duration_s), duration_s, self.between(_TWITCH_PD), side=self._side(action)
        )

    def _turn(self, span: Span, travel_s: _Range, *, large: bool) -> Turn:
        shares = self.rng.uniform(-_SMALL_SHARE, _SMALL_SHARE, len(_LARGEST_POSE))
        if large:
            axis = self._one_of((0, 0, 1, 1, 2, 3))  # mostly yaw and pitch
            shares[axis] = np.sign(shares[axis]) * self.between(_LARGE_SHARE)
        yaw_deg, pitch_deg, roll_deg, lean = (shares * _LARGEST_POSE).tolist()
        each_way_s = min(self.between(travel_s), span.duration_s / 2)
        return Turn(span.onset_s, span.duration_s, yaw_deg, pitch_deg, roll_deg, lean, each_way_s)

    def _seed(self) -> int:
        return int(self.rng.integers(2**31))

    def _single(self, span: Span) -> list[_Part]:
        return self._held([next(self._singles)], replace(span, duration_s=self.between((_HOLD_S[0], span.duration_s))))

    def _combined(self, span: Span) -> list[_Part]:
        return self._held(next(self._combinations), span)

    def _long_hold(self, span: Span) -> list[_Part]:
        duration_s = float(np.exp(self.rng.uniform(*np.log((_SCENE_S[1], _HOLD_S[1])))))
        held = replace(span, duration_s=duration_s)
        action = self._one_of((*_SMILES, "frown", "brow raise"))
        meanwhile = Span(self._inside(held, _SCENE_S[0]), _SCENE_S[0])
        return [*self._held([action], held), self._turn(meanwhile, _SLOW_TURN_S, large=False)]

    def _flash_in_smile(self, span: Span) -> list[_Part]:
        return [*self._held([self._one_of(_SMILES)], span), self._flash(span)]

    def _twitch_on_hold(self, span: Span) -> list[_Part]:
        action = self._one_of((*_SMILES, "frown", "brow raise"))
        other_half = _LOWER_TWITCHES if action in UPPER_ACTIONS else _UPPER_TWITCHES
        return [*self._held([action], span), self._twitch(other_half, span)]

    def _twitch_at_rest(self, span: Span) -> list[_Part]:
        return [self._twitch(_TWITCHES, replace(span, duration_s=_SCENE_S[0]))]

    def _twitch_in_turn(self, span: Span) -> list[_Part]:
        turn = self._turn(span, _SLOW_TURN_S, large=True)
        never_still = replace(turn, travel_s=span.duration_s / 2)
        return [never_still, self._twitch(_TWITCHES, span)]

    def _turns(self, span: Span) -> list[_Part]:
        first = Span(span.onset_s, span.duration_s / 3)
        second = Span(first.offset_s, span.duration_s - first.duration_s)
        return [self._turn(first, _QUICK_TURN_S, large=True), self._turn(second, _SLOW_TURN_S, large=True)]

    def _shaking(self, span: Span) -> list[_Part]:
        shake = Shake(span.onset_s, span.duration_s, self.between(_SHAKE_PD), self._seed())
        return [shake, self._twitch(_TWITCHES, span)]

    def _hand(self, span: Span) -> list[_Part]:
        cover = Cover(span.onset_s, span.duration_s)
        cover = self._one_of((cover, replace(cover, over="eyes")))
        return [self._one_of((cover, replace(cover, side="left")))]

    def _rest(self, span: Span) -> list[_Part]:
        return [span]

    def _sentence(self, span: Span) -> list[_Part]:
        speech = Speech(span.onset_s, span.duration_s, self.between(_SPEECH_SIZE), self._seed())
        stress = Span(self._inside(span, _FLASH_S[0]), _FLASH_S[0])
        return [speech, self._turn(span, _SLOW_TURN_S, large=False), self._turn(stress, _QUICK_TURN_S, large=False)]

    def _flash_in_sentence(self, span: Span) -> list[_Part]:
        return [*self._sentence(span), self._flash(span)]

    def _twitch_in_sentence(self, span: Span) -> list[_Part]:
        return [*self._sentence(span), self._twitch(_UPPER_TWITCHES, span)]

    def _smile_in_sentence(self, span: Span) -> list[_Part]:
        plain_talk_s = 2 * _INSET_S  # on each side of the smile
        smile = Span(span.onset_s + plain_talk_s, self.between((_HOLD_S[0], span.duration_s)))
        sentence = replace(span, duration_s=smile.duration_s + 2 * plain_talk_s)
        return [*self._sentence(sentence), *self._held([self._one_of(_SMILES)], smile)]
