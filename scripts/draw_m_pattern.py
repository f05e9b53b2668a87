"""Rewrites `docs/m-pattern.svg` from a rendered brow raise: python scripts/draw_m_pattern.py"""

from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

import torchmes
from torchmes.corpus.renderer import Renderer
from torchmes.corpus.script import Act, Script
from torchmes.face.regions import REGION_NAMES

FPS = 30
RAISE = Act("brow raise", 0.7, 14 / FPS, 0.025)

motion = torchmes.extract(Renderer().frames(Script(2, (RAISE,), sway=0)), fps=FPS)
time_s, lag = motion.time_s.numpy(), motion.lags[0]
flow = motion.local[:, 0, REGION_NAMES.index("left_brow_middle")].norm(dim=-1).numpy()

figure = Figure((7, 3.6), layout="constrained")
above, below = figure.subplots(2, sharex=True)
above.plot(time_s, [RAISE.strength(at) for at in time_s], color="#333")
above.set_title("A scripted brow raise: its distance from rest", loc="left", fontsize=10)
below.plot(time_s, np.where(motion.paired[:, 0], flow, np.nan), "o-", color="#0072b2", markersize=3)
below.set_title(f"The measured size of skip-k flow on the brow, with k = {lag}: an M", loc="left", fontsize=10)
below.set_xlabel("seconds")
for axes in (above, below):
    axes.axvspan(RAISE.onset_s, RAISE.onset_s + RAISE.duration_s, color="#eee")
    axes.set_ylabel("pupil distances")
    axes.spines[["top", "right"]].set_visible(False)
with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "m-pattern"}):
    figure.savefig(Path(__file__).parents[1] / "docs/m-pattern.svg", metadata={"Date": None})
