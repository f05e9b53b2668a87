"""Write `face/template.csv`: the mesh of the demo's public-domain portrait, made frontal and symmetric."""

from pathlib import Path

import numpy as np
from matplotlib import cbook, image
from scipy.optimize import linear_sum_assignment

from torchmes.face.finder import face_finder

mesh = face_finder().faces(image.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))[0]
right_eye, left_eye = mesh[[33, 133]].mean(0), mesh[[263, 362]].mean(0)
across, down = left_eye - right_eye, mesh[152] - mesh[10]
axes, signs = np.linalg.qr(np.stack((across, down, np.cross(across, down)), axis=1))
frontal = (mesh - (left_eye + right_eye) / 2) @ (axes * np.sign(signs.diagonal())) / np.linalg.norm(across)
mirrored = frontal * (-1, 1, 1)
twins = linear_sum_assignment(((frontal[:, None] - mirrored) ** 2).sum(-1))[1]
target = Path(__file__).parents[1] / "src/torchmes/face/template.csv"
np.savetxt(target, (frontal + mirrored[twins]) / 2, "%.3f", ",", header="x,y,depth in pupil distances, per mesh point")
