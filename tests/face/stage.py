"""A stand-in for the face models, which sees the faces that a test puts on a stage."""

import numpy as np

from torchmes.face.boxes import same_place
from torchmes.face.finder import Fit, mesh_box
from torchmes.face.regions import TEMPLATE
from torchmes.io.timeline import Row

RATE_HZ = 30
BACKDROP, OTHER_BACKDROP = np.random.default_rng(0).integers(0, 256, (2, 240, 640), np.uint8)
SKIN = (200, 150, 120)


def face(x, y=100, pupil_distance=30, skin=SKIN, cover=(-8, -8)):
    """A frontal face with the point between its eyes at `x`, `y`. Its box is about 2.3 pupil distances wide."""
    return Fit(TEMPLATE * pupil_distance + (x, y, 0), np.array(cover, float), np.array(skin, float))


def rows(count, first=0, backdrop=lambda frame: BACKDROP):
    """Rows of a still picture. Where `backdrop` gives None, there is no picture."""
    for frame in range(first, count):
        grey = backdrop(frame)
        yield Row(frame, frame / RATE_HZ, grey, None if grey is None else object())


def place(sighting):
    """The `x` of a sighting's face, or None."""
    return None if sighting.mesh is None else round((sighting.mesh - TEMPLATE * 30)[:, 0].mean(), 3)


class Stage:
    """A finder. `faces_at` gives each frame's faces."""

    def __init__(self, faces_at):
        self.faces_at = faces_at
        self.fitted = []

    def fit(self, row, box):
        self.fitted.append(row.frame)
        return next((one for one in self.faces_at(row.frame) if same_place(mesh_box(one.mesh), box)), None)

    def search(self, row, *, known=(), **_):
        new = [one for one in self.faces_at(row.frame) if not any(same_place(one.box, box) for box in known)]
        return sorted(new, key=lambda one: -one.box[2])
