import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter
from scipy.signal import savgol_filter
from scipy.sparse.csgraph import connected_components

from torchmes.signal.banded import solve_banded
from torchmes.signal.intervals import covered, heaviest_disjoint, overlap_groups, pairs_between, touches, unclaimed
from torchmes.signal.means import RunningMean
from torchmes.signal.quantiles import running_quantile
from torchmes.signal.ragged import Ragged
from torchmes.signal.savgol import savgol

intervals = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 12), st.integers(1, 9)), max_size=9)


def tensors(spans):
    start, length, weight = torch.tensor(spans, dtype=torch.long).reshape(-1, 3).T
    return start, start + length, weight


@pytest.mark.parametrize(
    ("window", "order"), [(7, 3), (18, 3), (34, 3), (37, 3), (130, 3), (3, 2), (4, 3), (5, 0), (1, 0)]
)
def test_savgol_equals_scipy_on_each_sequence(device, window, order):
    parts = [np.random.default_rng(length).normal(size=(2, length)) for length in (window, window + 1, 300)]
    layout = Ragged.of([part.shape[1] for part in parts], device)
    ours = savgol(torch.tensor(np.hstack(parts), device=device), window, order, layout).cpu()
    np.testing.assert_allclose(ours, np.hstack([savgol_filter(part, window, order) for part in parts]), atol=1e-8)


@given(intervals, st.sampled_from([0, 0.3, 0.5]))
def test_overlap_groups_equal_scipys_components(spans, above):
    sets = [set(range(start, start + length + 1)) for start, length, _ in spans]
    linked = np.array([[len(a & b) / len(a | b) > above for a in sets] for b in sets]).reshape(len(sets), len(sets))
    group, count = overlap_groups(*tensors(spans)[:2], above)
    expected_count, expected = connected_components(linked)
    assert (count, group.tolist()) == (expected_count, expected.tolist())


@given(intervals)
def test_heaviest_disjoint_equals_brute_force(spans):
    start, end, weight = tensors(spans)

    def disjoint(indices):
        return all(end[a] < start[b] or end[b] < start[a] for a, b in itertools.combinations(indices, 2))

    subsets = (some for size in range(len(spans) + 1) for some in itertools.combinations(range(len(spans)), size))
    chosen = heaviest_disjoint(start, end, weight)
    assert disjoint(chosen.tolist()) and start[chosen].tolist() == sorted(start[chosen].tolist())
    assert weight[chosen].sum() == max(sum(spans[i][2] for i in some) for some in subsets if disjoint(some))


@given(intervals, intervals)
def test_touches_what_is_covered(marked, asked):
    points = {at for start, length, _ in marked for at in range(start, start + length + 1)}
    answer = touches(*tensors(asked)[:2], covered(*tensors(marked)[:2], 60))
    assert answer.tolist() == [bool(points & set(range(start, start + length + 1))) for start, length, _ in asked]


@given(st.integers(1, 70), st.integers(1, 9), st.integers(0, 99))
def test_banded_solver_equals_a_dense_one(length, width, seed):
    rng = np.random.default_rng(seed)
    band, right = rng.normal(size=(length, width)), rng.normal(size=(length, 2))
    band[:, 0] = 30
    band[np.arange(length)[:, None] < np.arange(width)] = 0
    lower = sum(np.diag(band[offset:, offset], -offset) for offset in range(min(width, length)))
    ours = solve_banded(torch.tensor(band), torch.tensor(right))
    np.testing.assert_allclose(ours, np.linalg.solve(lower + np.tril(lower, -1).T, right), atol=1e-10)


def test_ragged_statistics_keep_to_their_sequence():
    layout, values = Ragged.of([3, 2, 3]), torch.tensor([5.0, 1, 9, 4, 4, 7, 100, 7])[:, None]
    assert layout.median(values, values[:, 0] != 4).flatten().tolist() == [5, 0, 7]
    assert layout.shifted(1).tolist() == [1, 2, 2, 4, 4, 6, 7, 7]
    assert RunningMean(values)(layout.starts, layout.ends).flatten().tolist() == [5, 4, 38]


@given(intervals, intervals)
def test_pairs_between_are_all_that_share_a_point(ours, theirs):
    found = pairs_between(*tensors(ours)[:2], *tensors(theirs)[:2])
    expected = [
        (i, j)
        for (i, (a, a_length, _)), (j, (b, b_length, _)) in itertools.product(enumerate(ours), enumerate(theirs))
        if a <= b + b_length and b <= a + a_length
    ]
    assert sorted(zip(*(side.tolist() for side in found), strict=True)) == expected


@given(intervals)
def test_unclaimed_is_the_greedy_choice(spans):
    start, end, _ = tensors(spans)
    strength = torch.tensor([weight + place / 100 for place, (_, _, weight) in enumerate(spans)])
    points, kept = [set(range(at, at + length + 1)) for at, length, _ in spans], []
    for index in strength.argsort(descending=True).tolist():
        if 2 * sum(len(points[index] & points[other]) for other in kept) < len(points[index]):
            kept.append(index)
    assert unclaimed(start, end, strength).nonzero()[:, 0].tolist() == sorted(kept)


@given(st.lists(st.integers(12, 40), min_size=1, max_size=3), st.integers(1, 11), st.integers(0, 10**6))
def test_running_median_is_scipys_within_each_sequence(lengths, reach, seed):
    values = torch.from_numpy(np.random.default_rng(seed).normal(size=(sum(lengths), 2)))
    expected = [median_filter(part.numpy(), (2 * reach + 1, 1), mode="mirror") for part in values.split(lengths)]
    np.testing.assert_array_equal(running_quantile(Ragged.of(lengths), values, reach, 0.5), np.concatenate(expected))
