"""`Motion` as named tensors."""

from collections.abc import Callable, Collection
from functools import cache, partial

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
from torchmes.spotting.stages import Stages

DESCRIPTOR_COLUMNS = ("lag", "region", "start", "peak", "end", "height", "ddeg")
Features = dict[str, Tensor]
_LAG_NAMES = ("short", "long")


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

    Args:
        motion: One video's.
        settings: Their `paper` part decides the paper's features. Without them, the defaults do.
    """
    return features_of(Stages(Batch([motion.to("cpu")])), settings or Settings())[0]


def features_of(stages: Stages, settings: Settings, names: Collection[str] | None = None) -> list[Features]:
    """`named_features` for each video of a batch, on the CPU.

    Args:
        stages: The batch's.
        settings: As for `named_features`.
        names: Compute only these. What a `Motion` holds already is given in any case.
    """
    batch, rules = stages.batch, settings.paper
    usual = PaperRules()
    limits = [kind for kind in (rules.micro or usual.micro, rules.macro or usual.macro) if kind][: len(batch.lags)]
    lags = range(len(limits))
    classified = cache(lambda lag: stages.paper.classified(lag, rules.states))
    curves = cache(lambda lag: stages.paper.curves(lag, limits[lag], rules))

    def by_lag(values: Callable[[int], Tensor]) -> Tensor:
        return torch.stack([values(lag) for lag in lags], dim=1)

    per_row: dict[str, Callable[[], Tensor]] = {
        "usable": lambda: stages.hidden == 0,
        "hidden": lambda: stages.hidden,
        "compensated": partial(by_lag, lambda lag: classified(lag).compensated(limits[lag].override_pd)),
        "m_pattern": partial(by_lag, lambda lag: curves(lag).values[EXPRESSIVE].T),
        "states": partial(by_lag, lambda lag: classified(lag).states),
        "displacement": lambda: stages.default.displacement,
        "actions": lambda: stages.default.actions,
        "hidden_halves": lambda: stages.visibility.halves,
        "speaking": lambda: stages.default.speaking,
    }
    lengths = [len(motion) for motion in batch.motions]
    by_video = {}
    for name, compute in per_row.items():
        if names is None or name in names:
            by_video[name] = compute().cpu().split(lengths)
    for name, combine in (("waves", False), ("candidates", True)):
        if names is None or name in names:
            by_video[name] = _descriptors(stages, [curves(lag) for lag in lags], rules, combine=combine)
    return [
        _measured(motion, rules) | {name: parts[place] for name, parts in by_video.items()}
        for place, motion in enumerate(batch.motions)
    ]


def _measured(motion: Motion, rules: PaperRules) -> Features:
    """The features that are fields of `motion`."""
    raw = motion.region_mdmo[:, :, BINNINGS.index(rules.states.binning)]
    own = {name: values for name, values in motion.tensors().items() if name in ("own_local", "own_mdmo")}
    return {"frame": motion.frame, "time_s": motion.time_s, "raw": raw, "local": motion.local} | own


def _descriptors(stages: Stages, by_lag: list[Curves], rules: PaperRules, *, combine: bool) -> tuple[Tensor, ...]:
    """Each video's waves as rows of `DESCRIPTOR_COLUMNS`; with `combine`, after the paper's step 2."""
    layout = stages.batch.layout
    rows, owners = [], []
    for lag, curves in enumerate(by_lag):
        waves = stages.paper.waves(curves, rules, combine=combine)
        curve = curves.curve(waves.peak)
        region = curve.masked_fill(curve == EXPRESSIVE.stop, NOSE_TIP)  # the last curve is the nose tip's
        times = [layout.position[curves.row(points)] for points in (waves.start, waves.peak, waves.end)]
        columns = (torch.full_like(region, lag), region, *times, waves.height, deformation_degree(waves, curves))
        rows.append(torch.stack([column.float() for column in columns], dim=1))
        owners.append(layout.owner[curves.row(waves.peak)])
    owner, order = torch.cat(owners).sort(stable=True)
    counts = owner.bincount(minlength=len(layout)).tolist()
    return torch.cat(rows)[order].cpu().split(counts)


def curves_table(named: Features) -> pd.DataFrame:
    """A line per analysed frame. Displacement and M-patterns are blank where their half of the face was not seen.

    Args:
        named: One video's `named_features`.
    """
    hidden = named["hidden"].numpy()
    unseen = named["hidden_halves"][:, HALF_OF_REGION] > 0
    displacement = named["displacement"].masked_fill(unseen[..., None], torch.nan)
    m_patterns = named["m_pattern"].masked_fill(unseen[:, None, EXPRESSIVE], torch.nan)
    lag_names = _LAG_NAMES[: m_patterns.shape[1]]

    columns = {
        "frame": named["frame"].numpy(),
        "time_s": named["time_s"].numpy().round(4),
        "unusable": [REASONS[code] for code in hidden],
    }
    for lag, lag_name in enumerate(lag_names):
        columns[f"state_{lag_name}"] = [State(code).name.lower() for code in named["states"][:, lag].tolist()]
    curves = {}
    for region in MOVING:
        curves[f"{REGION_NAMES[region]}_dx_pd"] = displacement[:, region, 0]
        curves[f"{REGION_NAMES[region]}_dy_pd"] = displacement[:, region, 1]
    for lag, lag_name in enumerate(lag_names):
        for region, name in enumerate(REGION_NAMES[EXPRESSIVE]):
            curves[f"{name}_m_{lag_name}_pd"] = m_patterns[:, lag, region]
    columns |= {name: curve.double().numpy().round(5) for name, curve in curves.items()}

    table = pd.DataFrame(columns)
    has_picture = hidden != REASONS.index("no picture")
    return table[has_picture & ~table.frame.duplicated()]
