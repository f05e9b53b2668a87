"""The paper's spotter on a batch of videos."""

from collections.abc import Iterator
from functools import lru_cache

import torch
import torch.nn.functional as F

from torchmes.errors import SettingsError
from torchmes.events import KINDS
from torchmes.face.regions import EXPRESSIVE, POINT_NAMES
from torchmes.motion.batch import Batch
from torchmes.motion.states import StateRules, classify
from torchmes.spotting.found import WHOLE, Found
from torchmes.spotting.paper.curves import Curves, m_pattern_curves
from torchmes.spotting.paper.selection import select
from torchmes.spotting.paper.settings import KindRules, PaperRules
from torchmes.spotting.paper.waves import Waves, waves_of


class PaperSpotter:
    """Keeps each stage's last result for both lags, so that a sweep repeats only what a setting changes."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        remembered = lru_cache(maxsize=len(KINDS))
        classified = remembered(lambda lag, states: classify(batch, lag, states))
        self.classified = classified

        @remembered
        def curves(lag: int, states: StateRules, override_pd: float, order: int) -> Curves:
            return m_pattern_curves(batch, lag, classified(lag, states), override_pd, order)

        self._curves, self._waves = curves, remembered(waves_of)

    def kinds(self, rules: PaperRules) -> Iterator[tuple[int, KindRules]]:
        """The index of each kind that `rules` spots, which is also that of its lag, and its limits."""
        for lag, limits in enumerate((rules.micro, rules.macro)):
            if limits is not None and lag >= len(self._batch.lags):
                raise SettingsError(
                    "macro-expressions need motion with extraction.macro_lag_s; or set paper.macro to null"
                )
            if limits is not None:
                yield lag, limits

    def curves(self, lag: int, limits: KindRules, rules: PaperRules) -> Curves:
        return self._curves(lag, rules.states, limits.override_pd, rules.smoothing_order)

    def waves(self, curves: Curves, rules: PaperRules, *, combine: bool) -> Waves:
        return self._waves(curves, rules.peak_deviations, combine)

    def __call__(self, rules: PaperRules) -> list[Found]:
        found = []
        for lag, limits in self.kinds(rules):
            curves = self.curves(lag, limits, rules)
            waves = self.waves(curves, rules, combine=2 in rules.steps)
            kept = select(waves, curves, limits, rules)
            # The paper's regions are the first of the points.
            further = len(POINT_NAMES) - EXPRESSIVE.stop
            vectors = self.classified(lag, rules.states).less_nose(kept.apex) * kept.regions[..., None]
            vectors, named = F.pad(vectors, (0, 0, 0, further)), F.pad(kept.regions, (0, further))
            is_macro = torch.full_like(kept.start, lag, dtype=torch.bool)
            whole = torch.full_like(kept.start, WHOLE)
            found.append(Found(kept.start, kept.apex, kept.end, is_macro, kept.ddeg, vectors, named, whole))
        return found
