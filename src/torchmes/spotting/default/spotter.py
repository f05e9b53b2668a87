"""The default spotter: each zone of the face is spotted apart, against its own rest and noise. It needs no training."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.face.regions import EYES, HALVES, LIDS, LOWER, POINT_NAMES, REGIONS, UPPER
from torchmes.motion.batch import Batch
from torchmes.motion.shape import Shape, face_shape
from torchmes.motion.visibility import Visibility
from torchmes.signal.intervals import covered, share_marked
from torchmes.spotting.default.actions import BROW_ZONE, LID_ZONE, MOUTH_ZONE, Zone
from torchmes.spotting.default.flows import read_flows
from torchmes.spotting.default.lids import lid_events
from torchmes.spotting.default.posture import Posture, posture
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.smiles import beside_smiles, only_smiles_in_speech, smile_size
from torchmes.spotting.default.speech import near_speech, speaking
from torchmes.spotting.default.traces import Traces, trace
from torchmes.spotting.default.zone_spotter import ZoneSpotter
from torchmes.spotting.found import Found
from torchmes.spotting.joining import join


class DefaultSpotter:
    """Each stage is computed when first needed and then kept, so a call with other settings repeats little.

    Args:
        batch: The videos.
        seen: What can be analysed in them.
    """

    def __init__(self, batch: Batch, seen: Visibility) -> None:
        self._batch, self._seen, self._flows = batch, seen, read_flows(batch)

    def __call__(self, rules: DefaultRules) -> Found:
        return join(self.in_half(UPPER, rules), self.in_half(LOWER, rules))

    def in_half(self, half: int, rules: DefaultRules) -> Found:
        """The events of one of `HALVES`."""
        if half == LOWER:
            return self.mouth(rules)
        brows = self.brows(rules)
        events = join(brows, lid_events(*self._lids, rules))
        # Brows drag the lids along, so under them the lids count only as part of the same event.
        under_brows = share_marked(events.start, events.end, covered(brows.start, brows.end, len(self._batch))) > 0.5
        return events.where(events.named[:, BROW_ZONE.points].any(1) | ~under_brows)

    def least_pd(self, rules: DefaultRules) -> list[dict[str, float]]:
        """Per video and each of `HALVES`: the smallest quick movement that usually counts; NaN if it was never seen."""
        limits = torch.stack([zone.least_pd(rules) for zone in self.halves], dim=1)
        return [dict(zip(HALVES, of_video, strict=True)) for of_video in limits.tolist()]

    @cached_property
    def speaking(self) -> Tensor:
        """`(T,)` bool"""
        return speaking(self._mouth_traces)

    @cached_property
    def mouth(self) -> ZoneSpotter:
        traces = self._mouth_traces
        busy = near_speech(traces, self.speaking)
        held = posture(traces, self._shape, self._seen.person)
        return ZoneSpotter(traces, only_smiles_in_speech(traces, held, self.speaking), busy)

    @cached_property
    def brows(self) -> ZoneSpotter:
        traces, held = self._in_upper_face(BROW_ZONE)
        return ZoneSpotter(traces, held, busy=torch.zeros_like(traces.usable))

    @property
    def halves(self) -> tuple[ZoneSpotter, ZoneSpotter]:
        """The main zone of each of `HALVES`."""
        return self.brows, self.mouth

    @cached_property
    def _lids(self) -> tuple[Traces, Posture]:
        return self._in_upper_face(LID_ZONE)

    @property
    def traces(self) -> tuple[Traces, ...]:
        """In the order of `ZONES`."""
        return self.brows.traces, self.mouth.traces, self._lids[0]

    @cached_property
    def displacement(self) -> Tensor:
        """`(T, R, 2)`: each region's. An eye's is that of its two lids, and the nose tip's is zero."""
        points = self._flows.local.new_zeros(len(self._batch), len(POINT_NAMES), 2)
        for traces in self.traces:
            points[:, traces.zone.points] = traces.displacement
        points[:, EYES] = points[:, LIDS].unflatten(1, (2, 2)).mean(1)
        return points[:, : len(REGIONS)]

    @cached_property
    def actions(self) -> Tensor:
        """`(T, actions)`: the trace of each of `ACTION_NAMES`."""
        return torch.cat([traces.actions for traces in self.traces], dim=1)

    @cached_property
    def _shape(self) -> Shape:
        return face_shape(self._batch.joined(lambda motion: motion.landmarks))

    @cached_property
    def _mouth_traces(self) -> Traces:
        return self._traces(MOUTH_ZONE)

    def _traces(self, zone: Zone) -> Traces:
        return trace(self._batch, self._flows, zone, self._seen.halves[:, zone.half] == 0)

    def _in_upper_face(self, zone: Zone) -> tuple[Traces, Posture]:
        traces, smile = self._traces(zone), smile_size(self.mouth.posture)
        held = posture(traces, self._shape, self._seen.person, smile)
        return beside_smiles(traces, held, smile)
