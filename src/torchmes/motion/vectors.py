"""Lengths of many 2D vectors."""

from torch import Tensor

from torchmes.signal.dispatch import use_kernel


def magnitude(vectors: Tensor) -> Tensor:
    """The lengths of `(..., 2)` `vectors`; several times as fast as `norm`."""
    x, y = vectors.unbind(-1)
    return (x * x).addcmul_(y, y).sqrt_()


def largest_magnitude(vectors: Tensor) -> Tensor:
    """`(T, ...)`: the length of the longest in each group of Q, of `(T, ..., Q, 2)` float32 `vectors`."""
    if use_kernel(vectors.device, len(vectors)):
        from torchmes.motion.kernels import vectors as kernels

        return kernels.largest_magnitude(vectors)
    return magnitude(vectors).amax(-1)


def largest_move(places: Tensor, earlier: Tensor, later: Tensor) -> Tensor:
    """`(N,)`: how far any of the `(T, Q, 2)` `places` moves at most, between the `(N,)` rows `earlier` and `later`."""
    if use_kernel(places.device, len(places)):
        from torchmes.motion.kernels import vectors as kernels

        return kernels.largest_move(places, earlier, later)
    return magnitude(places.index_select(0, later) - places.index_select(0, earlier)).amax(-1)
