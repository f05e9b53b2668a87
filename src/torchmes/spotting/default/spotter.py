"""The default spotter: each zone of the face is spotted apart, against its own rest and noise. It needs no training."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.face.regions import EYES, HALVES, LIDS, LOWER, POINT_NAMES, REGIONS, UPPER
from torchmes.motion.batch import Batch
from torchmes.motion.shape import Shape, shapes_of
from torchmes.motion.visibility import Visibility
from torchmes.signal.intervals import covered, share_marked
from torchmes.spotting.default.actions import BROW_ZONE, LID_ZONE, MOUTH_ZONE, Zone
from torchmes.spotting.default.disturbances import Disturbance, Disturbances
from torchmes.spotting.default.flows import read_causes
from torchmes.spotting.default.lids import lid_events
from torchmes.spotting.default.paths import Paths, follow
from torchmes.spotting.default.people import People
from torchmes.spotting.default.posture import Posture, away_from_usual_pose, posture
from torchmes.spotting.default.seen_rows import SeenRows
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.smiles import disturbed_by_smiles, doubted_in_smiles, only_smiles_in_speech, smile_size
from torchmes.spotting.default.speech import near_speech, speaking
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.default.zone_spotter import ZoneSpotter
from torchmes.spotting.found import Found
from torchmes.spotting.joining import join


class _UpperFace(NamedTuple):
    """What the brows and the lids share."""

    rows: SeenRows
    smile: Tensor
    disturbance: Disturbance
    turned: Tensor


class DefaultSpotter:
    """Each stage is computed when first needed and then kept, so a call with other settings repeats little.

    Args:
        batch: The videos.
        seen: What can be analysed in them.
    """

    def __init__(self, batch: Batch, seen: Visibility) -> None:
        self._batch = batch
        self._seen = seen
        self._causes = read_causes(batch)
        self._disturbances = Disturbances(batch, self._causes.eyes_down)

    def __call__(self, rules: DefaultRules) -> Found:
        """The events of the whole face, under these `rules`."""
        return join(self.in_half(UPPER, rules), self.in_half(LOWER, rules))

    def in_half(self, half: int, rules: DefaultRules) -> Found:
        """The events of one `half` of `HALVES`, under these `rules`."""
        if half == LOWER:
            return self.mouth(rules)
        brows = self.brows(rules)
        events = join(brows, lid_events(*self._lids, rules))
        # Brows drag the lids along, so under them the lids count only as part of the same event.
        brows_move = covered(brows.start, brows.end, len(self._batch))
        under_brows = share_marked(events.start, events.end, brows_move) > 0.5
        return events.where(events.named[:, BROW_ZONE.points].any(1) | ~under_brows)

    def least_pd(self, rules: DefaultRules) -> list[dict[str, float]]:
        """Per video and each of `HALVES`: the smallest quick movement that usually counts; NaN if it was never seen."""
        limits = torch.stack([zone.least_pd(rules) for zone in self.halves], dim=1)
        return [dict(zip(HALVES, of_video, strict=True)) for of_video in limits.tolist()]

    @cached_property
    def speaking(self) -> Tensor:
        """`(T,)` bool: the rows with speech. It needs only the mouth's paths, so all spotters can list it."""
        return speaking(self._mouth_paths)

    @cached_property
    def mouth(self) -> ZoneSpotter:
        """The spotter of the lower face."""
        paths = self._mouth_paths
        traces = Traces(paths, self._disturbances.within(paths.rows))
        turned = away_from_usual_pose(self._shape, self._people, paths.rows.usable)
        held = posture(paths, self._shape, self._people, turned)
        held = only_smiles_in_speech(held, paths.rows, self.speaking)
        return ZoneSpotter(traces, held, busy=near_speech(paths.rows, self.speaking))

    @cached_property
    def brows(self) -> ZoneSpotter:
        """The spotter of the brows."""
        traces, held = self._in_upper_face(BROW_ZONE)
        return ZoneSpotter(traces, held, busy=torch.zeros_like(traces.usable))

    @property
    def halves(self) -> tuple[ZoneSpotter, ZoneSpotter]:
        """The main zone of each of `HALVES`."""
        return self.brows, self.mouth

    @property
    def traces(self) -> tuple[Traces, ...]:
        """Each zone's, in the order of `ZONES`."""
        return self.brows.traces, self.mouth.traces, self._lids[0]

    @cached_property
    def displacement(self) -> Tensor:
        """`(T, R, 2)`: each region's. An eye's is that of its two lids, and the nose tip's is zero."""
        points = torch.zeros(len(self._batch), len(POINT_NAMES), 2, device=self._batch.device)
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
        return shapes_of(self._batch)

    @cached_property
    def _people(self) -> People:
        return People(self._batch.layout, self._seen.person)

    @cached_property
    def _mouth_paths(self) -> Paths:
        return follow(MOUTH_ZONE, SeenRows(self._batch, self._seen.halves[:, LOWER] == 0), self._causes)

    @cached_property
    def _lids(self) -> tuple[Traces, Posture]:
        return self._in_upper_face(LID_ZONE)

    @cached_property
    def _upper_face(self) -> _UpperFace:
        rows = SeenRows(self._batch, self._seen.halves[:, UPPER] == 0)
        smile = smile_size(self.mouth.posture)
        disturbance = disturbed_by_smiles(self._disturbances.within(rows), rows, smile)
        return _UpperFace(rows, smile, disturbance, away_from_usual_pose(self._shape, self._people, rows.usable))

    def _in_upper_face(self, zone: Zone) -> tuple[Traces, Posture]:
        upper = self._upper_face
        paths = follow(zone, upper.rows, self._causes)
        held = posture(paths, self._shape, self._people, upper.turned, upper.smile)
        return Traces(paths, upper.disturbance), doubted_in_smiles(held, upper.smile)
