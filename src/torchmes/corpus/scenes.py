"""The scenes of a lifelike script: a few seconds each, in which something happens."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from torchmes.corpus.actions import UPPER_ACTIONS, Side
from torchmes.corpus.behaviour import Cover, Shake, Span, Speech, Turn
from torchmes.corpus.repertoire import (
    BLINK_EVERY_S,
    BLINK_PD,
    BLINK_S,
    COMBINED,
    FLASH_S,
    GAZE_EVERY_S,
    GAZE_PD,
    GAZE_S,
    HOLD_S,
    INSET_S,
    LARGE_SHARE,
    LARGEST_POSE,
    LOWER_TWITCHES,
    ONE_SIDED,
    ONE_SIDED_SHARE,
    QUICK_TURN_S,
    RELEASE_S,
    SACCADE_S,
    SCENE_S,
    SHAKE_PD,
    SIZES_PD,
    SLOW_TURN_S,
    SMALL_SHARE,
    SMILES,
    SPEECH_SIZE,
    TWITCH_PD,
    TWITCH_S,
    TWITCHES,
    UPPER_TWITCHES,
    WAVER,
    Range,
)
from torchmes.corpus.script import LONGEST_MICRO_S, Act

_Item = TypeVar("_Item")
Part = Act | Span
"""Anything that a script holds."""
Scene = Callable[[Span], list[Part]]
"""Draws what happens from the start of a span. A few scenes outlast their span."""


def ends_of(part: Part) -> Range:
    """The onset and offset of a `part`, in seconds."""
    return part.onset_s, part.onset_s + part.duration_s


def shuffled_forever(items: Sequence[_Item], rng: np.random.Generator) -> Iterator[_Item]:
    """The `items` in orders drawn from `rng`, each once before any comes again."""
    while True:
        yield from (items[place] for place in rng.permutation(len(items)))


class SceneWriter:
    """Draws scenes at random. The same `seed` and the same calls give the same scenes."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._singles = shuffled_forever(list(SIZES_PD), self.rng)
        self._combinations = shuffled_forever(COMBINED, self.rng)

    def silent_scenes(self) -> list[Scene]:
        """Those without speech. One that is listed twice comes twice as often."""
        expressions = [self._single, self._single, self._combined, self._long_hold]
        overlaps = [self._flash_in_smile, self._twitch_on_hold]
        others = [self._twitch_at_rest, self._twitch_in_turn, self._turns, self._shaking, self._hand, self._rest]
        return [*expressions, *overlaps, *others]

    def spoken_scenes(self) -> list[Scene]:
        """Those with a sentence."""
        return [self._sentence, self._flash_in_sentence, self._twitch_in_sentence, self._smile_in_sentence]

    def between(self, limits: Range) -> float:
        """Any number within the `limits`."""
        return float(self.rng.uniform(*limits))

    def moments(self, duration_s: float, every_s: float) -> list[float]:
        """Times up to `duration_s`, in order, that lie `every_s` apart on average."""
        return sorted(self.rng.uniform(0, duration_s, round(duration_s / every_s)).tolist())

    def eye_movements(self, duration_s: float, expressions: Sequence[Act]) -> tuple[Act, ...]:
        """Blinks and vertical gaze shifts over `duration_s`. None hides another, or a lid's twitch in `expressions`."""
        blinks = [
            Act("lids close", onset_s, self.between(BLINK_S), BLINK_PD)
            for onset_s in self.moments(duration_s, BLINK_EVERY_S)
        ]
        gazes = [
            Act(action, onset_s, self.between(GAZE_S), self.between(GAZE_PD), "held", ramps_s=(SACCADE_S,) * 2)
            for action in ("look up", "look down")
            for onset_s in self.moments(duration_s, 2 * GAZE_EVERY_S)
        ]
        lid_twitches = [act for act in expressions if "lid" in act.action and act.duration_s <= LONGEST_MICRO_S]
        kept: list[Act] = []
        for act in gazes + blinks:
            onset_s, offset_s = ends_of(act)
            if all(offset_s < first_s or last_s < onset_s for first_s, last_s in map(ends_of, lid_twitches + kept)):
                kept.append(act)
        return tuple(kept)

    def _one_of(self, options: Sequence[_Item]) -> _Item:
        return options[int(self.rng.integers(len(options)))]

    def _side(self, action: str) -> Side:
        if action in ONE_SIDED and self.rng.random() < ONE_SIDED_SHARE:
            return "left" if self._one_of((True, False)) else "right"
        return "both"

    def _inside(self, span: Span, duration_s: float) -> float:
        """An onset for something of `duration_s` well inside a span."""
        return self.between((span.onset_s + INSET_S, span.offset_s - INSET_S - duration_s))

    def _held(self, actions: Sequence[str], span: Span) -> list[Part]:
        rise_s = self.between(RELEASE_S) / 2  # expressions come quicker than they go
        ramps_s = rise_s, self.between(RELEASE_S)
        timing = Act("", span.onset_s, span.duration_s, 0, "held", waver=self.between(WAVER), ramps_s=ramps_s)
        side = self._side(actions[0]) if len(actions) == 1 else "both"
        return [replace(timing, action=one, amplitude_pd=self.between(SIZES_PD[one]), side=side) for one in actions]

    def _flash(self, span: Span) -> Act:
        duration_s = self.between(FLASH_S)
        size_pd = self.between(SIZES_PD["brow raise"])
        return Act("brow raise", self._inside(span, duration_s), duration_s, size_pd, "held")

    def _twitch(self, actions: Sequence[str], span: Span) -> Act:
        action = self._one_of(actions)
        duration_s = self.between(TWITCH_S)
        onset_s = self._inside(span, duration_s)
        return Act(action, onset_s, duration_s, self.between(TWITCH_PD), side=self._side(action))

    def _turn(self, span: Span, travel_s: Range, *, large: bool) -> Turn:
        shares = self.rng.uniform(-SMALL_SHARE, SMALL_SHARE, len(LARGEST_POSE))
        if large:
            axis = self._one_of((0, 0, 1, 1, 2, 3))  # mostly yaw and pitch
            shares[axis] = np.sign(shares[axis]) * self.between(LARGE_SHARE)
        yaw_deg, pitch_deg, roll_deg, lean = (shares * LARGEST_POSE).tolist()
        each_way_s = min(self.between(travel_s), span.duration_s / 2)
        return Turn(span.onset_s, span.duration_s, yaw_deg, pitch_deg, roll_deg, lean, each_way_s)

    def _seed(self) -> int:
        return int(self.rng.integers(2**31))

    def _single(self, span: Span) -> list[Part]:
        action = next(self._singles)
        duration_s = self.between((HOLD_S[0], span.duration_s))
        return self._held([action], replace(span, duration_s=duration_s))

    def _combined(self, span: Span) -> list[Part]:
        return self._held(next(self._combinations), span)

    def _long_hold(self, span: Span) -> list[Part]:
        duration_s = float(np.exp(self.rng.uniform(*np.log((SCENE_S[1], HOLD_S[1])))))
        held = replace(span, duration_s=duration_s)
        action = self._one_of((*SMILES, "frown", "brow raise"))
        meanwhile = Span(self._inside(held, SCENE_S[0]), SCENE_S[0])
        return [*self._held([action], held), self._turn(meanwhile, SLOW_TURN_S, large=False)]

    def _flash_in_smile(self, span: Span) -> list[Part]:
        return [*self._held([self._one_of(SMILES)], span), self._flash(span)]

    def _twitch_on_hold(self, span: Span) -> list[Part]:
        action = self._one_of((*SMILES, "frown", "brow raise"))
        other_half = LOWER_TWITCHES if action in UPPER_ACTIONS else UPPER_TWITCHES
        return [*self._held([action], span), self._twitch(other_half, span)]

    def _twitch_at_rest(self, span: Span) -> list[Part]:
        return [self._twitch(TWITCHES, replace(span, duration_s=SCENE_S[0]))]

    def _twitch_in_turn(self, span: Span) -> list[Part]:
        turn = self._turn(span, SLOW_TURN_S, large=True)
        never_still = replace(turn, travel_s=span.duration_s / 2)
        return [never_still, self._twitch(TWITCHES, span)]

    def _turns(self, span: Span) -> list[Part]:
        first = Span(span.onset_s, span.duration_s / 3)
        second = Span(first.offset_s, span.duration_s - first.duration_s)
        return [self._turn(first, QUICK_TURN_S, large=True), self._turn(second, SLOW_TURN_S, large=True)]

    def _shaking(self, span: Span) -> list[Part]:
        shake = Shake(span.onset_s, span.duration_s, self.between(SHAKE_PD), self._seed())
        return [shake, self._twitch(TWITCHES, span)]

    def _hand(self, span: Span) -> list[Part]:
        cover = Cover(span.onset_s, span.duration_s)
        cover = self._one_of((cover, replace(cover, over="eyes")))
        return [self._one_of((cover, replace(cover, side="left")))]

    def _rest(self, span: Span) -> list[Part]:
        return [span]

    def _sentence(self, span: Span) -> list[Part]:
        speech = Speech(span.onset_s, span.duration_s, self.between(SPEECH_SIZE), self._seed())
        stress = Span(self._inside(span, FLASH_S[0]), FLASH_S[0])
        return [speech, self._turn(span, SLOW_TURN_S, large=False), self._turn(stress, QUICK_TURN_S, large=False)]

    def _flash_in_sentence(self, span: Span) -> list[Part]:
        return [*self._sentence(span), self._flash(span)]

    def _twitch_in_sentence(self, span: Span) -> list[Part]:
        return [*self._sentence(span), self._twitch(UPPER_TWITCHES, span)]

    def _smile_in_sentence(self, span: Span) -> list[Part]:
        plain_talk_s = 2 * INSET_S  # on each side of the smile
        smile = Span(span.onset_s + plain_talk_s, self.between((HOLD_S[0], span.duration_s)))
        sentence = replace(span, duration_s=smile.duration_s + 2 * plain_talk_s)
        return [*self._sentence(sentence), *self._held([self._one_of(SMILES)], smile)]
