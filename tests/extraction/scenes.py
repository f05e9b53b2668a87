"""Cheap videos of several people: portraits that sway, under sensor noise."""

import cv2
import numpy as np
import torch

from torchmes.corpus.renderer import default_portrait

SEAT_PX = 160
_HEAD = cv2.resize(default_portrait()[40:440, 65:465], (SEAT_PX, SEAT_PX), interpolation=cv2.INTER_AREA)
_EMPTY_SEAT = cv2.blur(_HEAD, (120, 120))


def seated(time_s, *zooms):
    """A picture with a seat for each of the `zooms`: the size of the head in it, or 0 if it is empty."""
    seats = []
    for seat, zoom in enumerate(zooms):
        sway = cv2.getRotationMatrix2D((SEAT_PX / 2, SEAT_PX / 2), 4 * np.sin(time_s + seat), float(zoom))
        sway[:, 2] += 4 * np.sin(0.7 * time_s - seat), 2 * np.cos(1.3 * time_s)
        seats.append(cv2.warpAffine(_HEAD, sway, (SEAT_PX, SEAT_PX)) if zoom else _EMPTY_SEAT)
    picture = np.hstack(seats)
    noise = np.random.default_rng(round(1000 * time_s)).integers(0, 6, picture.shape, np.uint8)
    return cv2.add(picture, noise)


def difference_flow(first, second):
    """A stand-in for flow that is quick, and still depends on every pixel of both crops."""
    return torch.cat((second - first, first * second), dim=1)
