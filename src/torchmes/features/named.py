"""`Motion` as named tensors."""

from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor

from torchmes.face.regions import EXPRESSIVE, HALF_OF_REGION, MOVING, NOSE_TIP, REGION_NAMES
from torchmes.motion.batch import Batch
from torchmes.motion.mdmo import BINNINGS
from torchmes.motion.record import Motion
from torchmes.motion.states import State
from torchmes.motion.visibility import REASONS
from torchmes.settings import Settings
from torchmes.spotting.paper.curves import Curves
from torchmes.spotting.paper.selection import deformation_degree
from torchmes.spotting.paper.settings import PaperRules
from torchmes.spotting.paper.waves import Waves
from torchmes.spotting.stages import Stages

DESCRIPTOR_COLUMNS = ("lag", "region", "start", "peak", "end", "height", "ddeg")
Features = dict[str, Tensor]


def named_features(motion: Motion, settings: Settings | None = None) -> Features:
    """Named tensors for T rows and L lags, in pupil distances. Regions are in the order of `REGION_NAMES`.

    - `frame`, `time_s`, `usable`, `hidden` (an index into `visibility.REASONS`): `(T,)`.
      These hide only rows in which neither half of the face is seen. `hidden_halves` `(T, 2)` has each of `HALVES`.
    - `speaking` `(T,)`: whether the person speaks.
    - `raw` `(T, L, 18, 2)`: MDMO as measured. `compensated` `(T, L, 13, 2)`: after the paper's Eq. 8-10.
    - `local` `(T, L, 18, 2)`: mean flow less the head's 3D motion.
    - `m_pattern` `(T, L, 13)`: the smoothed magnitudes. `states` `(T, L)`: a `State`.
    - `displacement` `(T, 18, 2)` and `actions` `(T, A)`: the default spotter's curves; see `ACTION_NAMES`.
    - `own_local` and `own_mdmo`, as in `Motion`, if the user added regions.
    - `waves` and `candidates` `(N, 7)`: the paper's steps 1 and 2, with `DESCRIPTOR_COLUMNS`; times are rows.
    """
    return features_of(Stages(Batch([motion.to("cpu")])), settings or Settings())[0]


def features_of(stages: Stages, settings: Settings) -> list[Features]:
    """`named_features` for each video of the batch of `stages`, on the CPU."""
    batch, rules = stages.batch, settings.paper
    usual = PaperRules()
    limits = [rules.micro or usual.micro, rules.macro or usual.macro][: len(batch.lags)]
    classified = [stages.paper.classified(lag, rules.states) for lag in range(len(limits))]
    curves = [stages.paper.curves(lag, kind, rules) for lag, kind in enumerate(limits) if kind]
    per_row = {
        "usable": stages.hidden == 0,
        "hidden": stages.hidden,
        "compensated": torch.stack(
            [one.compensated(kind.override_pd) for one, kind in zip(classified, limits, strict=True) if kind], 1
        ),
        "m_pattern": torch.stack([one.values[EXPRESSIVE].T for one in curves], 1),
        "states": torch.stack([one.states for one in classified], 1),
        "displacement": stages.default.displacement,
        "actions": stages.default.actions,
        "hidden_halves": stages.visibility.halves,
        "speaking": stages.default.speaking,
    }
    lengths = [len(motion) for motion in batch.motions]
    split = {name: values.cpu().split(lengths) for name, values in per_row.items()}
    for name, combine in (("waves", False), ("candidates", True)):
        split[name] = _described([stages.paper.waves(one, rules, combine=combine) for one in curves], curves)
    binning = BINNINGS.index(rules.states.binning)
    return [
        {
            "frame": motion.frame,
            "time_s": motion.time_s,
            "raw": motion.region_mdmo[:, :, binning],
            "local": motion.local,
        }
        | {name: values for name, values in motion.tensors().items() if name in ("own_local", "own_mdmo")}
        | {name: parts[place] for name, parts in split.items()}
        for place, motion in enumerate(batch.motions)
    ]


def _described(by_lag: Sequence[Waves], curves: Sequence[Curves]) -> tuple[Tensor, ...]:
    rows, owners, layout = [], [], curves[0].layout
    for lag, (waves, one) in enumerate(zip(by_lag, curves, strict=True)):
        curve = one.curve(waves.peak)
        region, times = (
            curve.masked_fill(curve == EXPRESSIVE.stop, NOSE_TIP),
            (layout.position[one.row(points)] for points in waves[:3]),
        )
        columns = (torch.full_like(region, lag), region, *times, waves.height, deformation_degree(waves, one))
        rows.append(torch.stack([column.float() for column in columns], dim=1))
        owners.append(layout.owner[one.row(waves.peak)])
    owner, order = torch.cat(owners).sort(stable=True)
    return torch.cat(rows)[order].cpu().split(owner.bincount(minlength=len(layout)).tolist())


def curves_table(named: Features) -> pd.DataFrame:
    """A line per analysed frame. Displacement and M-patterns are blank where their half of the face was not seen."""
    hidden = named["hidden"].numpy()
    unseen = named["hidden_halves"][:, HALF_OF_REGION] > 0
    displacement = named["displacement"].masked_fill(unseen[..., None], torch.nan)
    m_patterns = named["m_pattern"].masked_fill(unseen[:, None, EXPRESSIVE], torch.nan)
    curves = {
        f"{REGION_NAMES[region]}_{axis}_pd": displacement[:, region, place]
        for region in MOVING
        for place, axis in enumerate(("dx", "dy"))
    }
    lags = list(enumerate(("short", "long")[: named["states"].shape[1]]))
    for lag, length in lags:
        curves |= {
            f"{name}_m_{length}_pd": curve for name, curve in zip(REGION_NAMES, m_patterns[:, lag].T, strict=False)
        }
    table = pd.DataFrame(
        {
            "frame": named["frame"].numpy(),
            "time_s": named["time_s"].numpy().round(4),
            "unusable": [REASONS[code] for code in hidden],
        }
        | {
            f"state_{length}": [State(code).name.lower() for code in named["states"][:, lag].tolist()]
            for lag, length in lags
        }
        | {name: curve.double().numpy().round(5) for name, curve in curves.items()}
    )
    return table[(hidden != REASONS.index("no picture")) & ~table.frame.duplicated()]
