"""The default spotter's parts, on synthetic curves with known answers."""

from dataclasses import replace

import pytest
import torch

from torchmes.face.regions import POINT_NAMES, REGIONS
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import BROW_ZONE, MOUTH_ZONE
from torchmes.spotting.default.candidates import find_candidates
from torchmes.spotting.default.codec import codec_error
from torchmes.spotting.default.flows import point_flows
from torchmes.spotting.default.noise import fit_noise
from torchmes.spotting.default.people import People
from torchmes.spotting.default.ramps import read_ramp
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.found import EXTENTS, Found
from torchmes.spotting.joining import join
from torchmes.spotting.patterns import pattern_of
from torchmes.spotting.spotter import ByDefaultRules
from torchmes.spotting.units import action_units_of
from torchmes.spotting.words import movement_in_words

from tests.spotting.synthetic import BROW_RAISE, JAW_DROP, SMILE, along, course, motion_of, stages_of

ROWS = 600
STILL = torch.zeros(ROWS, len(POINT_NAMES), 2)
RAISE, PULL = BROW_ZONE.names.index("brow raise"), MOUTH_ZONE.names.index("corner pull")


def events_of(motion, device="cpu"):
    stages = stages_of(motion, device=device)
    return stages.events(ByDefaultRules().spot(stages))


def spans(events):
    return [(event.kind, pytest.approx(event.onset, abs=2), pytest.approx(event.offset, abs=2)) for event in events]


def test_a_trace_follows_its_action_and_not_the_heads_turns(device):
    sizes = 0.02 * course(ROWS, 200, 260)
    yaw = 0.1 * (torch.arange(ROWS) / 9).sin()
    motion = motion_of(along(BROW_RAISE, sizes), yaw=yaw, leak=0.1 * BROW_RAISE)  # it leaks half the action's size
    traces = stages_of(motion, device=device).default.brows.traces
    error = traces.actions[:, RAISE].cpu() - sizes
    assert (error - error.mean()).abs().max() < 0.001
    assert torch.allclose(traces.turn[:, 0].cpu(), yaw, atol=0.01)


def test_the_noise_fit_finds_leaks_among_outliers_and_its_filters_have_a_gain_of_one():
    generator = torch.Generator().manual_seed(0)
    causes, leaks = 0.01 * torch.randn(ROWS, 1, 3, generator=generator), torch.randn(3, 4, generator=generator) / 5
    flows = causes @ leaks + 5e-4 * torch.randn(ROWS, 1, 4, generator=generator)
    flows[:60] += 0.05
    noise = fit_noise(causes, flows, Ragged.of([ROWS]), torch.ones(ROWS, dtype=torch.bool))
    assert torch.allclose(noise.leaks[0], leaks, atol=0.015)
    assert noise.spread.flatten().tolist() == pytest.approx([5.5e-4] * 4, rel=0.3)
    patterns = torch.randn(4, 2, generator=generator)
    assert (noise.matched_filters(patterns)[0] * patterns).sum(0).tolist() == pytest.approx([1, 1], abs=1e-5)


def test_the_mesh_stands_in_where_flow_fails_and_a_point_out_of_view_has_no_flow():
    corner, chin = POINT_NAMES.index("left_mouth_corner"), POINT_NAMES.index("chin")
    truth = motion_of(along(SMILE, 0.1 * course(ROWS, 100, 200, 7)))
    mismatch, in_view = truth.mismatch.clone(), truth.in_view.clone()
    mismatch[107, :, corner] = 0.5
    in_view[:, chin] = False
    failed = replace(truth, local=torch.full_like(truth.local, 0.5), mismatch=mismatch, in_view=in_view)
    flows, worst = point_flows(stages_of(failed).batch, [corner, chin])
    assert flows[107, 0, 0].tolist() == pytest.approx([0.07, -0.07], abs=1e-4)
    assert flows[108, 0].tolist() == [[0.5, 0.5], [0, 0]]
    assert worst[106:109, 0].tolist() == pytest.approx([0, 0.49, 0])


def test_a_scale_measures_the_noise_and_its_limit_rises_where_the_face_is_restless():
    restless = 0.002 * torch.randn(ROWS, generator=torch.Generator().manual_seed(1)) * course(ROWS, 380, 520, 5)
    scales = [
        stages_of(motion_of(along(BROW_RAISE, restless), noise_pd=noise_pd)).default.brows.scales
        for noise_pd in (2e-4, 4e-4)
    ]
    assert (scales[1].noise[0] / scales[0].noise[0]).median() == pytest.approx(2, rel=0.1)
    calm, busy = scales[0].limit(torch.tensor([150, 450]), torch.tensor([RAISE, RAISE]))
    assert calm == pytest.approx(0.001, rel=0.3) and busy > 3 * calm


def test_the_best_candidate_has_the_pulses_action_and_top():
    left_only = pattern_of({"mouth_corner": (0.7, 0.7), "cheek": (0.1, 0.1)}, "left")
    mouth = stages_of(motion_of(along(left_only, 0.01 * course(ROWS, 300, 312)))).default.mouth
    candidates = find_candidates(mouth.scales, DefaultRules())
    best = candidates.weight.argmax()
    assert MOUTH_ZONE.names[candidates.action[best]] == "left corner pull" and candidates.top_first[best] == 306
    assert (candidates.top_first - 306).abs().max() < 20


@pytest.mark.parametrize(("rest", "top", "foot", "way"), [(90, 135, 100, 1), (210, 165, 200, -1)])
def test_a_cosine_ramp_is_timed_in_either_direction(rest, top, foot, way):
    traces = stages_of(motion_of(along(BROW_RAISE, 0.02 * course(ROWS, 100, 200, 30)), noise_pd=0)).default.brows.traces
    ramp = read_ramp(traces, *torch.tensor([[RAISE], [rest], [top], [0]]))
    # Half a cosine passes a quarter of its height after a third of its time, and three quarters after two thirds.
    assert [ramp.low.item(), ramp.high.item()] == pytest.approx([foot + 10 * way, foot + 20 * way], abs=0.3)
    assert ramp.foot.item() == pytest.approx(foot + 2 * way, abs=0.5)


def test_posture_ignores_flows_drift_and_rest_is_not_the_smile_that_fills_most_of_a_clip(device):
    sizes = 0.08 * course(ROWS, 100, 520, 15)
    motion = motion_of(along(SMILE, sizes))
    drift = 4e-5 * torch.tensor(motion.lags)[:, None, None] * SMILE[: len(REGIONS)]  # 0.024 over the clip
    drifting = replace(motion, local=motion.local + drift * motion.paired[..., None, None])
    mouth = stages_of(drifting, device=device).default.mouth
    assert mouth.traces.actions[-1, PULL] > 0.02
    assert (mouth.posture.levels[:, PULL].cpu() - sizes).abs().max() < 0.012


def test_a_keyframes_jump_is_the_codecs_error_in_the_seconds_before_it():
    motion = motion_of(STILL, noise_pd=0)
    mismatch, local = motion.mismatch.clone(), motion.local.clone()
    mismatch[300:307, 0] = 0.05
    local[300:307, 0] = torch.tensor([0.003, 0.004])
    error = codec_error(stages_of(replace(motion, mismatch=mismatch, local=local)).batch)
    assert error.nonzero()[[0, -1], 0].tolist() == [245, 307] and error.max() == pytest.approx(0.005)


def test_people_gather_their_shots_within_each_video():
    people = People(Ragged.of([6, 2]), torch.tensor([1, 1, 2, 2, 1, 1, 1, 1]))
    assert people.who.tolist() == [0, 0, 1, 1, 0, 0, 2, 2]
    assert people.sample(torch.ones(8, dtype=torch.bool), 4).tolist() == [[0, 1, 4, 5], [2, 2, 3, 3], [6, 6, 7, 7]]


def test_syllables_are_speech_and_no_events_but_a_brow_flash_in_them_is_one(device):
    syllables = 0.015 * (1 - (torch.arange(ROWS) * 2 * torch.pi * 4 / 30).cos()) * course(ROWS, 150, 300, 2)
    moved = along(JAW_DROP, syllables + 0.05 * course(ROWS, 450, 510))
    events = events_of(motion_of(moved + along(BROW_RAISE, 0.015 * course(ROWS, 200, 212))), device)
    (speech,) = events.speech.itertuples()
    assert (speech.onset, speech.offset) == pytest.approx((150, 300), abs=8)
    assert [(event.kind, event.apex // 10) for event in events] == [("micro", 20), ("macro", 48)]


def test_noise_alone_is_no_event():
    assert len(events_of(motion_of(STILL, noise_pd=5e-4))) == 0


def test_the_pause_between_two_pulses_is_no_event():
    sizes = 0.015 * (course(ROWS, 200, 214) + course(ROWS, 222, 236))
    assert spans(events_of(motion_of(along(BROW_RAISE, sizes)))) == [("micro", 200, 214), ("micro", 222, 236)]


def test_a_twitch_on_a_held_expression_is_an_event_of_its_own():
    sizes = 0.06 * course(ROWS, 200, 380, 15) + 0.015 * course(ROWS, 280, 292)
    assert spans(events_of(motion_of(along(SMILE, sizes)))) == [("macro", 200, 380), ("micro", 280, 292)]


@pytest.mark.parametrize(("onset", "offset", "extent"), [(-50, 100, "start not seen"), (500, 650, "end not seen")])
def test_an_expression_may_be_cut_off(onset, offset, extent):
    events = events_of(motion_of(along(SMILE, 0.06 * course(ROWS, onset, offset, 12))))
    assert spans(events) == [("macro", max(onset, 0), min(offset, ROWS - 1))] and events[0].extent == extent


@pytest.mark.parametrize(
    ("moves", "units"),
    [
        ({"upper_lid": (0, 1)}, ["AU5"]),
        ({"lower_lid": (0, 1)}, ["AU7"]),
        ({"upper_lid": (0, 1), "lower_lid": (0, 0.4)}, []),  # an upward glance
    ],
)
def test_lids_that_move_alone_are_events_and_a_glance_is_none(moves, units):
    events = events_of(motion_of(along(pattern_of(moves), 0.025 * course(ROWS, 200, 250, 10))))
    assert list(events.table.action_units) == units


def found_at(pattern, *spans):
    start, end = torch.tensor(spans).T.contiguous()
    vectors = pattern.expand(len(start), -1, -1)
    whole = torch.full_like(start, EXTENTS.index("whole"))
    return Found(start, (start + end) // 2, end, whole > 0, whole + 1.0, vectors, vectors.any(2), whole)


def test_events_that_start_and_end_together_are_joined_with_the_larger_ones_times():
    brows, smiles = found_at(0.01 * BROW_RAISE, (10, 40), (120, 130)), found_at(0.05 * SMILE, (12, 44), (100, 160))
    joined = join(brows, smiles)
    described = zip(joined.start.tolist(), joined.end.tolist(), action_units_of(joined.vectors), strict=True)
    assert sorted(described) == [(12, 44, "AU1 AU2 AU12"), (100, 160, "AU12"), (120, 130, "AU1 AU2")]


@pytest.mark.parametrize(
    ("moved", "words"),
    [
        ({"left_brow_inner": -1j, "right_brow_inner": -1j}, "inner brows up"),
        ({"left_brow_outer": -1j, "left_brow_inner": -1j}, "left brow up"),
        ({"right_mouth_corner": 1j, "left_mouth_corner": -1j}, "right mouth corner down; left mouth corner up"),
        ({"right_mouth_corner": 1, "chin": -1 + 1j}, "right mouth corner inward; chin down and right"),
    ],
)
def test_movements_in_words(moved, words):
    assert movement_in_words(moved) == words
