"""Which rows show the same person, who then has one rest and one usual pose."""

from torch import Tensor

from torchmes.signal.ragged import Ragged, rows_at


class People:
    """Everyone in a batch. Someone who is in two videos counts twice.

    Args:
        videos: Where each video lies.
        person: `(T,)`: the number of the person shown, within the video.
    """

    def __init__(self, videos: Ragged, person: Tensor) -> None:
        shots = Ragged.of_runs(videos.owner, person)
        in_batch = videos.owner[shots.starts] * len(person) + person[shots.starts]
        _, of_shot = in_batch.unique(return_inverse=True)
        self.who = shots.spread(of_shot)
        """`(T,)`: each row's person, from 0 in the batch."""
        self.layout = Ragged(self.who.bincount(), len(person))
        """Where each person's rows lie, once they are put together."""
        by_person = of_shot.argsort(stable=True)
        together = Ragged(shots.lengths[by_person], len(person))
        self._rows = together.spread(shots.starts[by_person]) + together.position

    def sample(self, counted: Tensor, size: int) -> Tensor:
        """`(people, size)`: evenly spaced rows among each person's `(T,)` `counted` ones."""
        places, _ = self.layout.sample(rows_at(counted, self._rows), size)
        return self._rows[places]

    def median(self, values: Tensor, counted: Tensor) -> Tensor:
        """`(people, C)`: `Ragged.median` of `(T, C)` `values` over each person's `counted` rows."""
        return self.layout.median(rows_at(values, self._rows), rows_at(counted, self._rows))
