"""The method and its uses, against scikit-learn, SciPy and scripted truth."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from scipy.stats import pearsonr
from sklearn.decomposition import PCA

from torchmes.bench.intensity import per_point_pca
from torchmes.errors import InputError
from torchmes.intensity import IntensitySettings, agreement, align, estimate, global_pca, subclusters, unit_responses
from torchmes.intensity.action_units import phase_curve
from torchmes.intensity.alignment import warp
from torchmes.intensity.clusters import ward
from torchmes.intensity.head import nearest_rotation
from torchmes.intensity.scoring import trapezoid, triangle
from torchmes.intensity.scripted import movement, neutral_face, scripted
from torchmes.intensity.transitions import median_derivative

seeds = st.integers(0, 2**31)
MOUTH, BROWS, EYES = range(48, 68), range(17, 27), range(36, 48)


def acted(noise=0.003, **courses):
    moved = sum(np.multiply.outer(course, movement(name.replace("_", " "))) for name, course in courses.items())
    return neutral_face() + 0.12 * moved + np.random.default_rng(0).normal(0, noise, moved.shape)


def course(*activations, frames=100):
    return phase_curve(np.arange(frames), activations)


def pcc(found, truth):
    return pearsonr(found.response.cpu(), truth[found.rows.cpu()]).statistic


def scaled(values):
    return (values - values.min(-1, keepdims=True)) / np.ptp(values, axis=-1, keepdims=True)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_scripted_targets(device, dimensions):
    made = scripted(45, dimensions=dimensions, seed=7)
    found = estimate([one.points for one in made], device=device)
    assert min(pcc(one, script.truth) for one, script in zip(found, made, strict=True)) >= 0.95
    assert align(found).mse <= 0.5 * align(found, by=global_pca(found)).mse


@pytest.mark.parametrize("dimensions", [2, 3])
def test_equations_3_to_6_equal_a_scikit_learn_loop(device, dimensions):
    made = scripted(3, dimensions=dimensions, turn_deg=0)
    plain = IntensitySettings(remove_head=False, despike=False, kept_share=1)
    for one, script in zip(estimate([one.points for one in made], settings=plain, device=device), made, strict=True):
        responses, box = per_point_pca(script.points.astype(float)), one.approximation.cpu().numpy()
        both = np.stack((scaled(responses), scaled(-responses)))
        distances = np.linalg.norm(both - box, axis=2)
        weights = 1 - scaled(distances.min(0))
        np.testing.assert_allclose(one.weights.cpu(), weights, atol=2e-3)
        np.testing.assert_allclose(
            one.response.cpu(), scaled(weights @ both[distances.argmin(0), range(68)]), atol=2e-3
        )


def test_equation_2_equals_scipy(device):
    responses = np.random.default_rng(0).normal(size=(2, 5, 40))
    ours = median_derivative(torch.tensor(responses, device=device), torch.tensor([2.0, 4.0], device=device))
    for own, one, sigma in zip(ours.cpu(), responses, (2, 4), strict=True):
        slopes = gaussian_filter1d(one, sigma, order=1, mode="nearest", truncate=3)
        np.testing.assert_allclose(own, np.median(np.abs(slopes), 0), rtol=0.03)


@pytest.mark.parametrize("frames", [40, 250])
def test_global_pca_equals_scikit_learn(device, frames):
    found = estimate([one.points for one in scripted(2, frames=(frames, frames + 9), jumping=1)], device=device)
    for one, curve in zip(found, global_pca(found), strict=True):
        expected = scaled(PCA(1).fit_transform(one.points.flatten(1).cpu().numpy())[:, 0])
        assert min(np.abs(curve.cpu().numpy() - side).max() for side in (expected, 1 - expected)) < 1e-3


@given(seeds, st.sampled_from([0, 0.05, 1]))
def test_nearest_rotation_equals_scipy_also_for_flat_faces(seed, depth):
    rng = np.random.default_rng(seed)
    face = rng.normal(size=(30, 3)) * (1, 0.6, depth)
    turned = Rotation.random(rng=rng).apply(face) + rng.normal(0, 0.05, face.shape)
    ours = nearest_rotation(torch.tensor(turned.T @ face)[None, ..., None])[0, ..., 0]
    np.testing.assert_allclose(ours, Rotation.align_vectors(turned, face)[0].as_matrix(), atol=1e-4)


@settings(max_examples=10)
@given(seeds)
def test_any_head_motion_leaves_the_curve(seed):
    rng, points = np.random.default_rng(seed), acted(smile=course((20, 30, 60, 75)))
    moved = points @ Rotation.random(100, rng=rng).as_matrix() * rng.uniform(50, 200, (100, 1, 1))
    still, moving = estimate([points, moved + rng.normal(0, 300, (100, 1, 3))])
    torch.testing.assert_close(moving.curve, still.curve, atol=2e-3, rtol=0)


def test_a_result_does_not_depend_on_its_batch(device):
    sequences = [one.points for one in scripted(4) + scripted(2, points=83) + scripted(2, dimensions=2)]
    sequences[0][5:9], sequences[1][20:30, 3], rates = np.nan, np.nan, [25, 30, 60, 200] * 2
    for points, rate, one in zip(sequences, rates, estimate(sequences, rate_hz=rates, device=device), strict=True):
        (alone,) = estimate([points], rate_hz=rate, device=device)
        torch.testing.assert_close(one.curve, alone.curve, atol=2e-3, rtol=0, equal_nan=True)
        assert (one.rise, one.fall) == (alone.rise, alone.fall)


@pytest.mark.parametrize("noise", [0, 0.005])
def test_transitions_when_only_the_mouth_moves(device, noise):
    points = acted(noise, smile=course((20, 30, 60, 70)))
    (found,) = estimate([points], device=device)
    assert (found.rise, found.fall) == pytest.approx((25, 65), abs=3)
    assert set(found.weights.topk(6).indices.tolist()) <= set(MOUTH)


def test_a_blink_is_not_taken_for_a_transition():
    (found,) = estimate([acted(smile=course((20, 40, 60, 85)), blink=course((5, 7, 8, 11), (50, 52, 53, 56)))])
    assert 22 < found.rise < 38 and 62 < found.fall < 83


def test_starting_or_ending_in_the_expression(device):
    ends, starts = course((30, 42, 200, 210)), course((-20, -10, 50, 62))
    sequences, neutral = [acted(smile=ends), acted(smile=starts)], neutral_face() * 40 + 7
    found = estimate(sequences, neutrals=[neutral, neutral], device=device)
    found += estimate(sequences[1:], settings=IntensitySettings(shape="fall"), device=device)
    assert [one.shape for one in found] == ["rise", "fall", "fall"]
    assert min(map(pcc, found, (ends, starts, starts))) > 0.98
    aligned = align(found)
    assert aligned.flipped.tolist() == [False, True, True] and aligned.errors.max() < 0.1
    assert triangle(found[0])[[0, -1]].tolist() == [0, 1] and triangle(found[1])[[0, -1]].tolist() == [1, 0]


def test_several_transitions():
    truth = course((10, 16, 30, 36), (55, 61, 85, 91))
    (found,) = estimate([acted(smile=truth)])
    assert pcc(found, truth) > 0.98 and align([found]).mse < 0.2
    assert list(found.transitions()) == pytest.approx([13, 33, 58, 88], abs=2)


@pytest.mark.parametrize("times", [3, 30])
def test_an_expression_that_comes_again_and_again(device, times):
    truth = np.tile(course((10, 16, 30, 36), frames=50), times)
    (found,) = estimate([acted(smile=truth)], device=device)
    assert pcc(found, truth) > 0.98 and (found.rise, found.fall) == pytest.approx((13, 33), abs=2)


@pytest.mark.parametrize("frames", [[0], [45, 46, 47], [99]])
def test_distorted_frames_are_left_out(device, frames):
    points = acted(smile=(truth := course((20, 30, 60, 70))))
    points[frames] += np.random.default_rng(1).normal(0, 0.2, (68, 3))
    (found,) = estimate([points], device=device)
    assert found.curve.isnan().nonzero()[:, 0].tolist() == frames and found.frame_errors == len(frames)
    assert pcc(found, truth) > 0.99


@settings(max_examples=15)
@given(seeds, st.sampled_from([np.nan, 0, np.inf]), st.sampled_from([2, 3]))
def test_missing_frames_and_points_do_not_bend_the_curve(seed, lost, dimensions):
    rng, (script,) = np.random.default_rng(seed), scripted(1, dimensions=dimensions, jumping=0, seed=seed)
    holed, gone = script.points.copy(), rng.random(len(script.truth)) < 0.2
    holed[rng.random(holed.shape[:2]) < 0.02], holed[:, 5] = np.nan, np.nan
    holed[gone] = lost
    whole, found = estimate([script.points, holed])
    assert found.curve.isnan().tolist() == gone.tolist() and found.weights[5] == 0
    assert pcc(found, whole.curve.numpy()) > 0.99


def test_sequences_without_movement_or_a_face(device):
    frozen = np.tile(neutral_face(), (9, 1, 1))
    still, empty, single = estimate([frozen, frozen * np.nan, frozen[:1]], device=device)
    assert still.curve.tolist() == [0] * 9 and still.shape == "flat" and single.curve.tolist() == [0]
    assert empty.curve.isnan().all() and estimate([]) == []
    with pytest.raises(InputError, match="not \\(frames"):
        estimate(frozen)
    with pytest.raises(InputError, match="approximation has shape"):
        estimate([frozen], approximations=[np.ones(3)])


def test_metrics_equal_their_definitions(device):
    x, y = np.random.default_rng(0).random((2, 30))
    both = np.c_[x, y][1:]
    between = 2 * both.mean(1).var(ddof=1)
    residual = ((both - both.mean(0) - both.mean(1, keepdims=True) + both.mean()) ** 2).sum() / (len(both) - 1)
    expected = 10 * np.abs(x - y)[1:].mean(), pearsonr(*both.T).statistic, (between - residual) / (between + residual)
    x[0] = np.nan
    np.testing.assert_allclose(agreement([torch.tensor(x, device=device)], [torch.tensor(y)])[0].cpu(), expected)


def test_assumed_truths():
    (found,) = estimate([acted(0, smile=(truth := course((20, 30, 60, 70))))], approximations=[truth])
    np.testing.assert_allclose(trapezoid(found, 10), truth, atol=1e-6)
    np.testing.assert_allclose(triangle(found), np.interp(range(100), (0, 45, 99), (0, 1, 0)), atol=1e-6)


@given(seeds)
def test_warping_costs_what_the_textbook_recursion_does(seed):
    rng = np.random.default_rng(seed)
    curves, templates, lengths = rng.random((3, 12)), rng.random((3, 7)), rng.integers(1, 13, 3)
    firsts, lasts = warp(*map(torch.tensor, (curves, lengths, templates)))
    for curve, template, length, first, last in zip(curves, templates, lengths, firsts, lasts, strict=True):
        cost, total = (template[:, None] - curve[:length]) ** 2, np.full((8, length + 1), np.inf)
        total[0, 0] = 0
        for j, t in np.ndindex(cost.shape):
            total[j + 1, t + 1] = cost[j, t] + min(total[j, t], total[j, t + 1], total[j + 1, t])
        assert sum(cost[j, first[j] : last[j] + 1].sum() for j in range(7)) == pytest.approx(total[-1, -1])


def test_aligned_frames_show_the_same_stage_in_one_pose(device):
    made = scripted(6, expressions=["smile"], jumping=0)
    aligned = align(estimate([one.points for one in made], device=device))
    assert aligned.points.shape == (3, 68, 30, 6) and aligned.points[:, :, 0].std(2).mean() < 0.03
    for script, rows in zip(made, aligned.rows.cpu(), strict=True):
        assert np.abs(script.truth[rows] - aligned.template.cpu().numpy()).mean() < 0.06
    widths = (aligned.points[:, 54] - aligned.points[:, 48]).norm(dim=0)
    assert (widths[-1] > widths[0] + 0.08).all()


@given(seeds, st.integers(1, 6))
def test_ward_equals_scipy(seed, count):
    vectors = np.random.default_rng(seed).random((25, 5))
    labels = fcluster(linkage(vectors, "ward"), count, "maxclust")
    assert ward(torch.tensor(vectors), count) == sorted(np.flatnonzero(labels == one).tolist() for one in set(labels))


def test_ward_keeps_its_count_among_equal_or_few_vectors():
    assert len(ward(torch.ones(6, 4), 3)) == 3 and ward(torch.ones(1, 4), 3) == [[0]]


def test_subclusters_part_the_ways_of_moving(device):
    clusters = subclusters(estimate([one.points for one in scripted(18)], device=device))
    assert sorted(one.members for one in clusters) == [list(range(first, 18, 3)) for first in range(3)]
    assert int(next(one for one in clusters if 1 in one.members).weights.argmax()) in BROWS


def test_overlapping_action_units_are_told_apart(device):
    courses = {"smile": course((10, 25, 70, 85)), "blink": course((40, 42, 43, 47))}
    smile, blink = unit_responses([acted(**courses)] * 2, list(courses.values()), device=device)
    assert int(smile.found.weights.argmax()) in MOUTH and int(blink.found.weights.argmax()) in EYES
    assert pcc(smile.found, courses["smile"]) > 0.98 and pcc(blink.found, courses["blink"]) > 0.85
    assert blink.errors[2] < blink.errors[1] < blink.errors[0]
