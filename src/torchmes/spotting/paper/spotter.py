"""The paper's spotter on a batch of videos."""

from collections.abc import Iterator
from functools import lru_cache, partial

import torch
import torch.nn.functional as F

from torchmes.errors import SettingsError
from torchmes.events import KINDS
from torchmes.face.regions import EXPRESSIVE, POINT_NAMES
from torchmes.motion.batch import Batch
from torchmes.motion.compensation import Classified, classify
from torchmes.motion.states import StateRules
from torchmes.spotting.found import WHOLE, Found
from torchmes.spotting.paper.curves import Curves, m_pattern_curves
from torchmes.spotting.paper.selection import select
from torchmes.spotting.paper.settings import KindRules, PaperRules
from torchmes.spotting.paper.waves import Waves, waves_of


class PaperSpotter:
    """Keeps each stage's last result for both lags, so that a sweep repeats only what a setting changes.

    Its methods take a `lag` as 0 for the short one, which finds micro-expressions, and 1 for the long one.

    Args:
        batch: The videos.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        remembered = lru_cache(maxsize=len(KINDS))
        self._classify = remembered(partial(classify, batch))
        self._curves = remembered(m_pattern_curves)
        self._waves = remembered(waves_of)

    def __call__(self, rules: PaperRules) -> list[Found]:
        """The events of each kind that `rules` spots."""
        return [self._of_kind(lag, limits, rules) for lag, limits in self.kinds(rules)]

    def kinds(self, rules: PaperRules) -> Iterator[tuple[int, KindRules]]:
        """The lag and the limits of each kind that `rules` spots."""
        for lag, limits in enumerate((rules.micro, rules.macro)):
            if limits is None:
                continue
            if lag >= len(self._batch.lags):
                raise SettingsError(
                    "macro-expressions need motion with extraction.macro_lag_s; or set paper.macro to null"
                )
            yield lag, limits

    def classified(self, lag: int, rules: StateRules) -> Classified:
        """The MDMO at a `lag`, with the frame states that these `rules` give."""
        return self._classify(lag, rules)

    def curves(self, lag: int, limits: KindRules, rules: PaperRules) -> Curves:
        """The M-pattern curves at a `lag`, under that kind's `limits` and the spotter's `rules`."""
        return self._curves(self.classified(lag, rules.states), limits.override_pd, rules.smoothing_order)

    def waves(self, curves: Curves, rules: PaperRules, *, combine: bool) -> Waves:
        """The waves in `curves` under these `rules` (step 1), or with `combine` their candidates (step 2)."""
        return self._waves(curves, rules.peak_deviations, combine)

    def _of_kind(self, lag: int, limits: KindRules, rules: PaperRules) -> Found:
        curves = self.curves(lag, limits, rules)
        candidates = self.waves(curves, rules, combine=2 in rules.steps)
        kept = select(candidates, curves, limits, rules)
        vectors = self.classified(lag, rules.states).less_nose(kept.apex) * kept.regions[..., None]
        other_points = len(POINT_NAMES) - EXPRESSIVE.stop  # the paper's regions are the first of the points
        return Found(
            start=kept.start,
            apex=kept.apex,
            end=kept.end,
            is_macro=torch.full_like(kept.start, lag, dtype=torch.bool),
            score=kept.ddeg,
            vectors=F.pad(vectors, (0, 0, 0, other_points)),
            named=F.pad(kept.regions, (0, other_points)),
            extent=torch.full_like(kept.start, WHOLE),
        )
