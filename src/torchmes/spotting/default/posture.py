"""How far a zone is from that person's rest. Flow gives the detail, and the mesh keeps it from drifting."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from torchmes.motion.shape import Shape
from torchmes.motion.vectors import magnitude
from torchmes.signal.means import RunningMean
from torchmes.signal.ragged import Ragged, rows_at
from torchmes.spotting.default.drift import tied_to_mesh
from torchmes.spotting.default.paths import Paths
from torchmes.spotting.default.people import People
from torchmes.spotting.default.rest import SAMPLES, rest_of, tension

_DOUBT_PER_RADIAN_PD = 0.1  # the mesh's error as the head leaves its usual pose, after flow has had its say


@dataclass(frozen=True, eq=False)
class Posture:
    """One zone, per row of a batch, in pupil distances."""

    offsets: Tensor
    """`(T, Q, 2)`: each point's way from rest."""
    levels: Tensor
    """`(T, A)`: the same along each action."""
    lasting_levels: Tensor
    """`(T, A)`: the part of `levels` that may be a large expression. It differs in speech."""
    doubt: Tensor
    """`(T,)`: how far off the levels may be here, beyond their usual error."""

    @cached_property
    def mean_levels(self) -> RunningMean:
        """The means of `levels` over any ranges of rows."""
        return RunningMean(self.levels)

    def mean_offsets(self, first: Tensor, last: Tensor) -> Tensor:
        """`(N, Q, 2)`: the mean of `offsets` from each of the rows `first` to its row in `last`."""
        return self._mean_offsets(first, last).unflatten(1, (-1, 2))

    def more_doubt(self, before: Tensor, top: Tensor, after: Tensor) -> Tensor:
        """`(N,)`: how much more doubt there is in the rows `before` or `after` an event than at its `top`.

        The foot may then be what has left rest, as brows and lids do in a smile.
        """
        return (self.doubt[before].maximum(self.doubt[after]) - self.doubt[top]).clamp_min(0)

    @cached_property
    def _mean_offsets(self) -> RunningMean:
        return RunningMean(self.offsets.flatten(1))


def away_from_usual_pose(shape: Shape, people: People, usable: Tensor) -> Tensor:
    """`(T,)`: how far the head of each `shape` is turned, in radians, from its usual pose in `usable` rows."""
    usual_pose = people.median(shape.pose, usable)
    return magnitude(shape.pose - rows_at(usual_pose, people.who))


def posture(paths: Paths, shape: Shape, people: People, turned: Tensor, smile: Tensor | None = None) -> Posture:
    """Tie a zone's displacement to the mesh, and measure it from rest.

    Args:
        paths: The zone's.
        shape: The whole face's.
        people: Each has a rest of their own.
        turned: `(T,)`, from `away_from_usual_pose`.
        smile: `(T,)`: its size in pupil distances, for a zone of the upper face.
    """
    zone, usable = paths.zone, paths.rows.usable
    places = tied_to_mesh(paths, shape.points, turned)
    rows = people.sample(usable, SAMPLES)
    shown = Shape(*(rows_at(part, rows) for part in shape))
    unlike_rest = tension(zone, shown, 0 if smile is None else smile[rows])
    rest = rest_of(zone, rows_at(places, rows), unlike_rest, people.layout)
    offsets = places.sub_(rows_at(rest, people.who))
    offsets.index_fill_(0, (~usable).nonzero()[:, 0], 0)
    whole_batch = Ragged.of([len(offsets)], offsets.device)
    levels = whole_batch.products(offsets.flatten(1), zone.projection.to(offsets)[None])
    return Posture(offsets, levels, levels, _DOUBT_PER_RADIAN_PD * turned)
