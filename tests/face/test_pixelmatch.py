import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pixelmatch import pixelmatch

from torchmes.corpus.renderer import default_portrait
from torchmes.face.alignment import PixelmatchAligner
from torchmes.face.pixelmatch import mismatch, mismatch_plain
from torchmes.face.settings import Pixelmatch


def package(a, b, threshold):
    rgba = [np.dstack((image, np.full_like(image[..., 0], 255))).ravel().tolist() for image in (a, b)]
    return pixelmatch(*rgba, a.shape[1], a.shape[0], threshold=threshold)


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.integers(1, 14),
    st.integers(1, 14),
    st.integers(2, 6),
    st.sampled_from([0, 0.05, 0.1, 0.3]),
)
def test_counts_equal_the_package_where_few_colours_make_antialiasing(seed, height, width, colours, threshold):
    rng = np.random.default_rng(seed)
    palette, odds = rng.integers(0, 256, (colours, 3), np.uint8), rng.dirichlet(np.ones(colours))
    a, b = palette[rng.choice(colours, (2, height, width), p=odds)]
    assert (
        mismatch(a, b, threshold)
        == mismatch_plain(torch.tensor(a), torch.tensor(b), threshold)
        == package(a, b, threshold)
    )


@pytest.mark.parametrize("levels", [1, 24])
def test_counts_equal_the_package_on_a_face(levels):
    face = default_portrait() // levels * levels
    a, b = face[180:260, 225:305], face[182:262, 224:304]
    assert mismatch(a, b) == package(a, b, 0.1) > 100


def plain_alignment(frames, centre, size, limits, delay):
    """Algorithms 1 and 2, line by line, on the package."""

    def box(frame, at):
        return frame[at[1] - size // 2 :, at[0] - size // 2 :][:size, :size]

    reference, reference_centre, count, least, previous = frames[0], centre, 0, np.inf, centre
    best = reference, centre
    for frame in frames[1:]:
        centre, target = reference_centre, box(reference, reference_centre)
        m = package(box(frame, centre), target, limits.threshold)
        update = m >= limits.min_mismatch * size**2
        while update:
            around = [(centre[0] + dx, centre[1] + dy) for dx, dy in ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1))]
            costs = [package(box(frame, at), target, limits.threshold) for at in around]
            update = int(np.argmin(costs))
            centre, m = around[update], costs[update]
        if m == 0 or m > limits.max_mismatch * size**2:
            reference, reference_centre, count, least = frame, centre, 0, np.inf
        elif count < delay:
            best, least = ((frame, centre), m) if m <= least else (best, least)
            count += centre != previous
        else:
            (reference, reference_centre), count, least = best, 0, np.inf
        previous = centre
        yield centre


def test_alignment_follows_the_papers_algorithms_and_the_nose():
    rng, face = np.random.default_rng(0), default_portrait()[::2, ::2]
    path = np.cumsum(rng.integers(-1, 2, (24, 2)), 0)
    path -= path[0]
    noise = rng.choice([0, 5, 6, 9], len(path))
    frames = [
        (np.roll(face, shift[::-1], (0, 1)) + rng.normal(0, sd, face.shape)).clip(0, 255).astype(np.uint8)
        for shift, sd in zip(path, noise, strict=True)
    ]
    limits = Pixelmatch(threshold=0.06, delay_s=0.1)
    aligner = PixelmatchAligner(frames[0], (133, 116), (24, 24), limits, rate_hz=30)
    centres = [aligner.follow(frame) for frame in frames[1:]]
    assert centres == list(plain_alignment(frames, (133, 116), 24, limits, 3))
    assert np.abs(np.array(centres) - (133, 116) - path[1:]).max() <= 1
