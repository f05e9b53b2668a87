"""The spotting F1 as a TorchMetrics metric."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torchmetrics import Metric

from torchmes.evaluation.breakdown import SCORED_KINDS
from torchmes.evaluation.scoring import COUNTS, Protocol, by_kind, count, metrics


class SpottingF1(Metric):
    """`evaluation.scoring`, summed over updates and processes. Each update takes whole videos' events and labels.

    >>> labels = pd.DataFrame({"video": "a", "kind": ["micro", "macro"], "onset": [0, 50], "offset": [9, 99]})
    >>> {kind: round(f1.item(), 2) for kind, f1 in SpottingF1()(labels[:1], labels).items()}
    {'micro': 1.0, 'macro': 0.0, 'all': 0.67}
    """

    is_differentiable, higher_is_better, full_state_update = False, True, False
    counts: Tensor

    def __init__(self, protocol: Protocol = "default", **options: Any) -> None:
        super().__init__(**options)
        self.protocol = protocol
        self.add_state("counts", torch.zeros(len(SCORED_KINDS), len(COUNTS), dtype=torch.long), dist_reduce_fx="sum")

    def update(self, events: pd.DataFrame, labels: pd.DataFrame) -> None:
        self.counts += torch.from_numpy(by_kind(count(events, labels)).sum(0)).to(self.counts)

    def compute(self) -> dict[str, Tensor]:
        f1 = torch.from_numpy(metrics(self.counts.cpu().numpy(), self.protocol)["f1"]).float().to(self.device)
        return dict(zip(SCORED_KINDS, f1, strict=True))
