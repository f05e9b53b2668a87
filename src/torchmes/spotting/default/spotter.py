"""The default spotter: each zone of the face is spotted apart, against its own rest and noise. It needs no training."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.face.regions import EYES, LIDS, POINT_NAMES, REGIONS
from torchmes.motion.batch import Batch
from torchmes.motion.shape import Shape, face_shape
from torchmes.motion.visibility import Visibility
from torchmes.spotting.default.actions import BROW_ZONE, LID_ZONE, MOUTH_ZONE, Zone
from torchmes.spotting.default.flows import read_flows
from torchmes.spotting.default.lids import lid_events
from torchmes.spotting.default.posture import posture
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
        events = join(self.brows(rules), self.mouth(rules))
        return lid_events(self.lids, self.lids(rules), events)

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
        return self._in_upper_face(BROW_ZONE)

    @cached_property
    def lids(self) -> ZoneSpotter:
        return self._in_upper_face(LID_ZONE)

    @property
    def zones(self) -> tuple[ZoneSpotter, ...]:
        """In the order of `ZONES`."""
        return self.brows, self.mouth, self.lids

    @cached_property
    def displacement(self) -> Tensor:
        """`(T, R, 2)`: each region's. An eye's is that of its two lids, and the nose tip's is zero."""
        points = self._flows.local.new_zeros(len(self._batch), len(POINT_NAMES), 2)
        for zone in self.zones:
            points[:, zone.traces.zone.points] = zone.traces.displacement
        points[:, EYES] = points[:, LIDS].unflatten(1, (2, 2)).mean(1)
        return points[:, : len(REGIONS)]

    @cached_property
    def actions(self) -> Tensor:
        """`(T, actions)`: the trace of each of `ACTION_NAMES`."""
        return torch.cat([zone.traces.actions for zone in self.zones], dim=1)

    @cached_property
    def _shape(self) -> Shape:
        return face_shape(self._batch.joined(lambda motion: motion.landmarks))

    @cached_property
    def _mouth_traces(self) -> Traces:
        return self._traces(MOUTH_ZONE)

    def _traces(self, zone: Zone) -> Traces:
        return trace(self._batch, self._flows, zone, self._seen.halves[:, zone.half] == 0)

    def _in_upper_face(self, zone: Zone) -> ZoneSpotter:
        traces, smile = self._traces(zone), smile_size(self.mouth.posture)
        held = posture(traces, self._shape, self._seen.person, smile)
        return ZoneSpotter(*beside_smiles(traces, held, smile), busy=torch.zeros_like(traces.usable))
