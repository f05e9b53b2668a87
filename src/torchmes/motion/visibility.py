"""Which rows cannot be analysed, and why."""

from torch import Tensor

from torchmes.motion.batch import Batch

REASONS = ("", "no face", "no picture")


def hidden_rows(batch: Batch) -> Tensor:
    return batch.joined(lambda motion: motion.seen).long()
