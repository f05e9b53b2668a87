"""What SOFTNet and TSMSNet share: networks that score single strain maps, and peaks of those scores."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import Dataset

from torchmes.baselines.strain_maps import strain_maps
from torchmes.learning.model import Example, Model, Sample
from torchmes.motion.record import Motion
from torchmes.signal.intervals import covered
from torchmes.signal.peaks import moving_mean, peaks
from torchmes.spotting.video import Video

_MAPS_AT_ONCE = 128
_PLAIN, _MIRRORED, _BLURRED, _NOISY = _COPIES = range(4)  # SOFTNet's augmentations of micro-expressions
_NOISE = 0.05  # of a map's range
_PUBLISHED_THRESHOLD = 0.55  # SOFTNet's p


class Stream(NamedTuple):
    """One network's task: does a pair of frames this far apart overlap an event of these kinds?"""

    skip_s: float
    kinds: tuple[str, ...]

    def skip(self, motion: Motion) -> int:
        """In rows of `motion`."""
        return max(1, round(self.skip_s * motion.rate_hz))


KIND_STREAMS = Stream(6 / 30, ("micro",)), Stream(18 / 30, ("macro",))
"""SOFTNet's k for CAS(ME)2."""


class _Maps(Dataset[Sample]):
    """Every second map without an event is left out. Micro-expressions come again: mirrored, blurred and noisy."""

    def __init__(self, examples: Sequence[Example], streams: Sequence[Stream]) -> None:
        self._examples, parts = examples, []
        for video, example in enumerate(examples):
            rows = torch.arange(len(example.inputs))
            for place, stream in enumerate(streams):
                start, _, end = torch.cat([example.rows(kind) for kind in stream.kinds]).unbind(1)
                reach = stream.skip(example.motion) // 2
                label = covered((start - reach).clamp_min(0), (end + reach).clamp_max(len(rows) - 1), len(rows))
                is_background = (rows % 2 == 0) & ~example.unknown
                for copy in _COPIES if stream.kinds == ("micro",) else [_PLAIN]:
                    own = rows[label | is_background] if copy == _PLAIN else rows[label]
                    fixed = torch.tensor((video, place, copy)).expand(len(own), -1)
                    parts.append(torch.cat((fixed, own[:, None], label[own, None]), 1))
        self._items = torch.cat(parts)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Sample:
        video, stream, copy, row, label = self._items[index].tolist()
        image = self._examples[video].inputs[row, stream] / 255
        if copy == _MIRRORED:
            image = image.flip(-1)
        elif copy == _BLURRED:
            image = F.avg_pool2d(image, 3, 1, 1, count_include_pad=False)
        elif copy == _NOISY:
            image += _NOISE * torch.randn_like(image)
        return {"inputs": image, "stream": torch.tensor(stream), "label": torch.tensor(float(label))}


class FrameScorer(Model):
    """One network for each stream, fitted to say whether a map overlaps an event.

    Args:
        streams: The first two are `KIND_STREAMS`.
        network: Makes a module from `(B, 3, 42, 42)` to `(B, 1)`.
    """

    reads_pixels = True

    def __init__(self, streams: Sequence[Stream], network: Callable[[], nn.Module]) -> None:
        super().__init__(threshold=_PUBLISHED_THRESHOLD)
        self.streams, self.networks = streams, nn.ModuleList(network() for _ in streams)
        self.networks.to(memory_format=torch.channels_last)

    def inputs(self, video: Video) -> Tensor:
        return torch.stack([strain_maps(video, stream.skip_s) for stream in self.streams], 1)

    def samples(self, examples: Sequence[Example]) -> Dataset[Sample]:
        return _Maps(examples, self.streams)

    def loss(self, batch: Sample) -> Tensor:
        losses = []
        for place, network in enumerate(self.networks):
            own = batch["stream"] == place  # a network runs even on no maps, as DDP waits for every gradient
            errors = network(batch["inputs"][own])[:, 0].float() - batch["label"][own]
            losses.append(errors.square().sum() / max(len(errors), 1))
        return torch.stack(losses).sum()

    def heights(self, motion: Motion, inputs: Tensor, place: int) -> Tensor:
        """`(T,)`: the smoothed score of the stream at `place`, from 0 at the video's mean to 1 at its maximum."""
        maps, network = inputs[:, place], self.networks[place]
        parts = [network(some.to(self.thresholds.device) / 255)[:, 0] for some in maps.split(_MAPS_AT_ONCE)]
        scores = torch.cat(parts).float().cpu()
        paired = maps.flatten(1).amax(1) > 0
        scores = scores.where(paired, scores[paired].mean())
        smooth = moving_mean(scores, self.streams[place].skip(motion))
        return ((smooth - smooth.mean()) / (smooth.max() - smooth.mean())).nan_to_num()

    def apexes(self, motion: Motion, inputs: Tensor) -> Iterator[tuple[int, int, int, float]]:
        """Each peak's kind, row, skip and height."""
        for kind, stream in enumerate(KIND_STREAMS):
            heights, skip = self.heights(motion, inputs, kind), stream.skip(motion)
            for apex in peaks(heights, skip, 0).tolist():
                yield kind, apex, skip, float(heights[apex])
