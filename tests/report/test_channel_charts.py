"""A blendshape event's charts show all that its heading names."""

from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import pytest
import torch

from torchmes.blendshapes import CHANNELS, read_log, spot
from torchmes.blendshapes.channels import matching
from torchmes.blendshapes.planted import pulse, resting_log
from torchmes.report.blendshapes import event_figure, log_section


def spotted_with(**sizes):
    log = resting_log(4, noise=0)
    pattern = sum(size * matching(name) for name, size in sizes.items())
    course = torch.from_numpy(pulse(log.time_s, 2, 0.3)).float()
    return spot(replace(log, values=0.05 + course[:, None] * pattern))


def curves_in(figure):
    """By the legend's name: whether that curve is dashed."""
    root = ElementTree.fromstring(figure)
    dashed = {one.get("stroke"): "stroke-dasharray" in one.attrib for one in root if one.get("fill") == "none"}
    return {text.text: dashed[key.get("fill")] for key, text in pairwise(root) if key.get("fill") in dashed}


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        (0.3, {"DimplerL = DimplerR": False}),
        (0.288, {"DimplerL": False, "DimplerR": True}),
        (0.15, {"DimplerL": False, "DimplerR": False}),
    ],
)
def test_no_channel_hides_under_its_twin(right, expected):
    spotted = spotted_with(DimplerL=0.3, DimplerR=right)
    assert curves_in(event_figure(spotted.log, spotted.events[0])) == expected


@pytest.mark.parametrize(
    ("channel", "words"),
    [("MouthLeft", "mouth left"), ("MouthRight", "mouth right"), ("JawSidewaysLeft", "jaw sideways left")],
)
def test_a_sideways_movement_says_which_way(channel, words):
    assert spotted_with(**{channel: 0.2}).events[0].movement == words


@pytest.mark.parametrize("name", ["quest_pro", "live_link_face"])
def test_every_channel_of_an_event_is_drawn(data, name):
    spotted = spot(read_log(data / f"blendshapes/{name}.csv"))
    figures = log_section(spotted, None, "v").figures
    assert max(len(event.regions.split()) for event in spotted.events) >= 5
    for place, event in enumerate(spotted.events):
        drawn = [channel for figure in figures[place] for key in curves_in(figure) for channel in key.split(" = ")]
        assert set(event.regions.split()) <= set(drawn) <= set(CHANNELS) and len(drawn) == len(set(drawn))
