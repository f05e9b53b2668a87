"""The M-pattern paper's rules for one video, in slow and plain Python: the oracle for the vectorised ones."""

import math
from collections import namedtuple
from fractions import Fraction
from statistics import fmean, pstdev

Wave = namedtuple("Wave", "start peak end height")
Interval = namedtuple("Interval", "start apex end ddeg regions")


def state(counts, blocks, regions, rules):
    """One frame's state, by name."""
    fullest = [{b for b in range(8) if row[b] == max(row)} for row in counts]
    for centre in range(8):
        group = {(centre + step) % 8 for step in (-1, 0, 1)}
        if all(
            main & group and sum(row[b] for b in group) >= rules.order_share * sum(row) - 1e-3
            for main, row in zip(fullest, counts, strict=True)
        ):
            lids = [(regions[eye][0] - regions[15][0], regions[eye][1] - regions[15][1]) for eye in (13, 14)]
            closing = all(abs(y) > max(abs(x), rules.blink_pd) for x, y in lids) and lids[0][1] * lids[1][1] > 0
            return "BLINK" if closing else "ORDER"
    bins_per_pixel = 2 if rules.binning == "intersecting" else 1
    if sum(min(row) > rules.disorder_share * sum(row) / bins_per_pixel for row in counts) >= rules.disorder_blocks:
        return "DISORDER"
    outer = [
        (complex(*vector), complex(place % 3 - 1, place // 3 - 1)) for place, vector in enumerate(blocks) if place != 4
    ]
    for way in (1j, -1j):
        turns = [vector / (way * spoke) for vector, spoke in outer]
        if sum(turn.real > abs(turn.imag) for turn in turns) >= rules.rotation_blocks:
            return "ROTATION"
    return "ADJUSTMENT"


def compensated(name, is_brow, region, nose, block, mean, t_diff):
    """Eq. 8-10 on complex vectors."""
    if abs(region - block) > t_diff or name == "ORDER" or (name == "BLINK" and not is_brow):
        return region - nose
    return region - block if name == "ADJUSTMENT" else mean


def step1(curve, p):
    peaks = [t for t in range(1, len(curve) - 1) if curve[t - 1] < curve[t] >= curve[t + 1]]
    if not peaks:
        return []
    threshold, flat, waves = fmean(curve[t] for t in peaks) + p * pstdev(curve[t] for t in peaks), fmean(curve), []
    for peak in (t for t in peaks if curve[t] > threshold):
        start, end = peak - 1, peak + 1
        while start > 0 and curve[start] > flat and curve[start - 1] < curve[start]:
            start -= 1
        while end < len(curve) - 1 and curve[end] > flat and curve[end + 1] <= curve[end]:
            end += 1
        waves.append(Wave(start, peak, end, curve[peak]))
    return waves


def step2(waves, k, length):
    combined, i = [], 0
    while i < len(waves):
        wave, following = waves[i], waves[i + 1] if i + 1 < len(waves) else None
        if following and following.start - k / 2 < wave.end:
            if wave.end - wave.start <= k:
                end = wave.end
            elif wave.end - wave.start <= 2 * k and wave.peak - wave.start <= k:
                end = min(wave.start + 2 * (wave.peak - wave.start), length - 1)
            else:
                end = following.peak
            combined.append(Wave(wave.start, wave.peak, end, max(wave.height, following.height)))
            i += 2
            continue
        if (i == 0 or waves[i - 1].end + k < wave.start) and (not following or following.start - k > wave.end):
            combined.append(wave._replace(end=wave.peak))
        i += 1
    return combined


def iou(a, b):
    first, second = set(range(a.start, a.end + 1)), set(range(b.start, b.end + 1))
    return len(first & second) / len(first | second)


def groups(intervals, above):
    found = []
    for interval in intervals:
        near = [group for group in found if any(iou(interval, other) > above for other in group)]
        found = [group for group in found if group not in near] + [
            [interval, *(one for group in near for one in group)]
        ]
    return found


def is_kept(movement, limits):
    total, regions = sum(one.ddeg for one in movement), {region for one in movement for region in one.regions}
    return not (
        (limits.max_ddeg is not None and total > limits.max_ddeg)
        or (limits.min_ddeg is not None and total <= limits.min_ddeg)
        or (limits.max_region_ddeg is not None and max(one.ddeg for one in movement) > limits.max_region_ddeg)
        or (limits.max_regions is not None and len(regions) > limits.max_regions)
    )


def merged(group):
    start, apex, end = (
        math.floor(Fraction(sum(one[part] for one in group), len(group)) + Fraction(1, 2)) for part in range(3)
    )
    return Interval(
        start, apex, end, sum(one.ddeg for one in group), frozenset().union(*(one.regions for one in group))
    )


def spot(curves, k, fps, limits, rules):
    """`curves` are the regions', then the nose tip's."""
    per_curve = []
    for region, curve in enumerate(curves):
        waves = step1(curve, rules.peak_deviations)
        waves = step2(waves, k, len(curve)) if 2 in rules.steps else waves
        before = [curve[max(wave.start - round(3 * fps), 0) : wave.start] or curve for wave in waves]
        per_curve.append(
            [
                Interval(*wave[:3], wave.height / fmean(rows), frozenset({region}))
                for wave, rows in zip(waves, before, strict=True)
            ]
        )
    intervals, head_moves = [one for own in per_curve[:-1] for one in own], per_curve[-1]
    if 3 in rules.steps:
        movements = groups(intervals, 0.5) if rules.level == "expression" else [[one] for one in intervals]
        intervals = [one for movement in movements if is_kept(movement, limits) for one in movement]
    if 4 in rules.steps:
        intervals = [one for one in intervals if not any(iou(one, move) > 0 for move in head_moves)]
    if 5 in rules.steps:
        intervals = [merged(group) for group in groups(intervals, limits.merge_iou)]
    if 6 in rules.steps:
        intervals = [
            one
            for one in intervals
            if (limits.longer_than_s or -1) < (one.end - one.start) / fps <= (limits.at_most_s or math.inf)
        ]
    return intervals
