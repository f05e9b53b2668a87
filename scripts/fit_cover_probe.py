"""Write `face/covers.csv`: the weights that tell a cover from a face in the mesh network's own features.

usage: fit_cover_probe.py PORTRAITS

PORTRAITS is a folder of frontal JPEG portraits. The weights in the repository come from ten of the Face Research Lab
London Set (DeBruine and Jones 2017, CC BY 4.0: 001, 021, 025, 037 and 061, neutral and smiling) and the demo's one.
Each example is a portrait that pulls a face, wears props, and is turned, lit and filmed at random. No video is used.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression

from torchmes.corpus import props
from torchmes.corpus.renderer import default_portrait
from torchmes.face.boxes import cropped, to_cutout, to_picture
from torchmes.face.covers import SITES, site_features
from torchmes.face.finder import face_finder, mesh_box
from torchmes.face.models import FaceMesh
from torchmes.face.regions import CROP_PD, crop_box

EXAMPLES = 12_000
INVERSE_PENALTY = 0.02  # strong, as six people must stand for all
COVERS = (*props.UPPER_COVERS, *props.LOWER_COVERS, props.hand, props.hand_on_cheek, props.hand_on_chin)
SIDE_PX, PD_PX = 240, 52
BOX = np.array((SIDE_PX / 2, SIDE_PX / 2, CROP_PD * PD_PX, 0))
Y, X = np.mgrid[:SIDE_PX, :SIDE_PX].astype(np.float32)
# Mesh points, from the picture's left to its right.
LIP_LINE = [61, 81, 13, 311, 291]
LIDS = (([33, 160, 159, 158, 133], [33, 144, 145, 153, 133]), ([362, 385, 386, 387, 263], [362, 380, 374, 373, 263]))
MOVABLE, CHEEKS, NOSE_TIP = [61, 291, 0, 17, 13, 105, 334, 107, 336, 205, 425], [50, 280], 4


def upright(portrait: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The face in `BOX` of a small picture, and its mesh there."""
    mesh = face_finder().faces(portrait)[0]
    around = crop_box(mesh) * (1, 1, SIDE_PX / BOX[2], 1)
    picture = cropped(portrait, around, SIDE_PX)
    return picture, to_cutout(mesh, around, SIDE_PX)


def moved(picture: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    from_x, from_y = (X - dx).astype(np.float32), (Y - dy).astype(np.float32)
    return cv2.remap(picture, from_x, from_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def bump(centre: np.ndarray, reach_pd: float) -> np.ndarray:
    along_x, along_y = (np.exp(-0.5 * ((X[0] - at) / (reach_pd * PD_PX)) ** 2) for at in centre[:2].tolist())
    return np.outer(along_y, along_x)


def height_of(line: np.ndarray) -> np.ndarray:
    return np.interp(X[0], line[:, 0], line[:, 1])


def eyes_shut(rng: Generator, picture: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    dy, share = np.zeros_like(Y), rng.uniform(0.7, 1.2)
    for upper_points, lower_points in LIDS:
        upper, lower = height_of(mesh[upper_points]), height_of(mesh[lower_points])
        lid_top, lid_edge = upper - 0.12 * PD_PX, upper + (lower - upper) * share
        dy += (lid_edge - upper) * ((Y - lid_top) / (lid_edge - lid_top)).clip(0, 1) * (lower + 1 > Y)
    return moved(picture, 0 * dy, dy)


def mouth_opened(rng: Generator, picture: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    corners = mesh[LIP_LINE][[0, -1], 0]
    across, below = (X - corners.mean()) / (np.ptp(corners) / 2), Y - height_of(mesh[LIP_LINE])
    drop = rng.uniform(0.05, 0.55) * PD_PX
    gap = drop * (1 - across**2).clip(0) ** 0.6
    on_jaw = ((below - gap) / (0.4 * PD_PX)).clip(0, 1)
    opened = moved(picture, 0 * gap, (below > 0) * (gap * (1 - on_jaw) + drop * np.exp(-(across**2) / 6) * on_jaw))
    teeth = (below < rng.uniform(-0.05, 0.18) * PD_PX) | (gap - below < rng.uniform(-0.1, 0.08) * PD_PX)
    tongue = np.array((1, 0.45, 0.45)) * rng.uniform(15, 150) * (0.3 + 0.7 * below / drop)[..., None].clip(0, 1)
    inside = np.where(teeth[..., None], rng.uniform(120, 220) * (1 - 0.6 * across[..., None] ** 2), tongue)
    share = cv2.blur(((below > 0) & (below < gap)).astype(np.float32), (3, 3))[..., None]
    return (opened + (inside - opened) * share).clip(0, 255).astype(np.uint8)


def lips_pressed(rng: Generator, picture: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    below = Y - height_of(mesh[LIP_LINE])
    inward = -np.tanh(below / 2) * bump(mesh[LIP_LINE[2]], 0.3) * rng.uniform(0.04, 0.16) * PD_PX
    return moved(picture, 0 * inward, inward)


def grimacing_and_turned(rng: Generator, picture: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    shift = np.zeros((2, SIDE_PX, SIDE_PX))
    for point in rng.choice(MOVABLE, 4):
        shift += bump(mesh[point], rng.uniform(0.2, 0.35)) * rng.normal(0, 0.08 * PD_PX, (2, 1, 1))
    pucker = rng.uniform(-1.2, 0.35) * (rng.random() < 0.4)
    shift[0] += pucker * (X - mesh[LIP_LINE[2], 0]) * bump(mesh[LIP_LINE[2]], 0.3)
    depth = bump(mesh[NOSE_TIP], 0.9) + 0.3 * bump(mesh[NOSE_TIP], 0.2)
    turn = rng.normal(0, (0.22 * PD_PX, 0.13 * PD_PX))
    return moved(moved(picture, *shift), depth * turn[0], depth * turn[1])


def filmed(rng: Generator, picture: np.ndarray) -> np.ndarray:
    """Under uneven, coloured or dim light, and grey, blurred, noisy or compressed."""
    light = np.exp(cv2.resize(rng.normal(0, rng.uniform(0, 0.5), (4, 4)).astype(np.float32), (SIDE_PX, SIDE_PX)))
    tint = np.exp(rng.normal(0, 0.12, 3) + rng.choice((0.25, 0, 0, -0.4, -1.4))).astype(np.float32)
    lit = 255 * (picture / np.float32(255)) ** rng.uniform(0.65, 1.4) * light[..., None] * tint
    lit += (lit.mean(2, keepdims=True) - lit) * float(rng.choice((1, 0.5, 0, 0, -0.5)))
    lit = cv2.blur(lit, rng.choice((1, 1, 2, 3, 5), 2).tolist())
    noisy = lit + rng.standard_normal((SIDE_PX, SIDE_PX, 1), np.float32) * rng.uniform(0, 2) ** 2
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 100)))
    return cv2.imdecode(cv2.imencode(".jpg", noisy.clip(0, 255).astype(np.uint8), quality)[1], cv2.IMREAD_COLOR)


def examples(portraits: list[np.ndarray], rng: Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pictures without end, and `(sites,)`: the share of each site that is covered."""
    faces = [upright(portrait[:, ::way].copy()) for portrait in portraits for way in (1, -1)]
    while True:
        picture, mesh = faces[rng.integers(len(faces))]
        skin = np.mean([picture[round(y), round(x)] for x, y, _ in mesh[CHEEKS]], axis=0)
        for prop, chance in ((props.beard, 0.25), (props.fringe, 0.15)):
            picture = prop(rng, skin).painted(picture, BOX) if rng.random() < chance else picture
        for face_pulled, chance in ((eyes_shut, 0.35), (rng.choice((mouth_opened, lips_pressed)), 0.55)):
            picture = face_pulled(rng, picture, mesh) if rng.random() < chance else picture
        picture = props.glasses(rng, skin).painted(picture, BOX) if rng.random() < 0.3 else picture
        covered = np.zeros(len(SITES))
        if rng.random() < 0.7:
            cover = rng.choice(COVERS)(rng, skin)
            picture, covered = cover.painted(picture, BOX), share_covered(cover, mesh)
        yield filmed(rng, grimacing_and_turned(rng, picture, mesh)), covered


def share_covered(cover: props.Prop, mesh: np.ndarray) -> np.ndarray:
    white = props.Prop(np.full_like(cover.colour, 255), cover.opacity)
    opaque = white.painted(np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), BOX)[..., 0] > 200
    x, y, _ = mesh[list(SITES.values())].round().astype(int).T
    return opaque[y, x].mean(0)


def features_of(picture: np.ndarray, network: FaceMesh) -> np.ndarray:
    """`(sites, C)` once the box has settled. `FaceFinder.fit` will not do, as it asks the weights being fitted."""
    box = BOX
    for _ in range(2):
        around = box * (1, 1, FaceMesh.MARGIN, 1)
        points, _, feature_maps = network(cropped(picture, around, FaceMesh.SIZE))
        box = mesh_box(to_picture(points, around, FaceMesh.SIZE))
    return site_features(points, feature_maps, FaceMesh.SIZE)


def regression(features: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """`(C + 1,)` weights for one site, with the bias last. Half-covered examples are left out."""
    plain = (covered == 0) | (covered > 0.5)
    mean, spread = features.mean(0), features.std(0) + 1e-3
    model = LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
    model.fit((features[plain] - mean) / spread, covered[plain] > 0)
    weights = model.coef_[0] / spread
    return np.r_[weights, model.intercept_ - weights @ mean]


def main(folder: Path) -> None:
    portraits = [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in sorted(folder.glob("*.jpg"))]
    pictures = islice(examples([*portraits, default_portrait()], np.random.default_rng(0)), EXAMPLES)
    network = FaceMesh()
    pairs = [(features_of(picture, network), covered) for picture, covered in pictures]
    features, covered = map(np.stack, zip(*pairs, strict=True))
    weights = np.stack([regression(features[:, site], covered[:, site]) for site in range(len(SITES))], axis=1)
    header = f"{','.join(SITES)}: a weight per feature, then the bias"
    np.savetxt(Path(__file__).parents[1] / "src/torchmes/face/covers.csv", weights, "%.4g", ",", header=header)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
