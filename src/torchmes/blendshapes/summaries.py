"""The paper's tables, from tables of clips."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from torch import Tensor

from torchmes.blendshapes.channels import FACE_CHANNELS, TABLE
from torchmes.blendshapes.clips import patterns_of, units_in
from torchmes.blendshapes.emotions import BASIC, UNITS, emotions_in, unit_strengths
from torchmes.blendshapes.flame import EXPRESSION_COLUMNS, FLAME_COLUMNS, Bases, to_flame
from torchmes.blendshapes.statistics import DISCRIMINATIVE, NOT_GAZE, compared, separation
from torchmes.io.tables import read_table

_RETAINED_FROM = 0.05


def emotion_table(emotions: pd.Series) -> pd.DataFrame:
    """Table 1."""
    counts = emotions.replace("", "unlabelled").value_counts().rename_axis("emotion").reset_index(name="clips")
    return counts.assign(percent=100 * counts.clips / len(emotions))


def duration_table(clips: pd.DataFrame) -> pd.DataFrame:
    """Table 6."""
    own = clips[["samples"]].assign(
        emotion=clips.emotion.replace("", "unlabelled"), ms=1000 * (clips.offset_s - clips.onset_s)
    )
    groups = pd.concat((own.sort_values("emotion"), own.assign(emotion="all"))).groupby("emotion", sort=False)
    columns = {
        f"{name}_{label}": (name, how) for name in ("ms", "samples") for label, how in (("mean", "mean"), ("sd", "std"))
    }
    return groups.agg(clips=("ms", "size"), **columns).reset_index()


def separation_table(datasets: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Table 5."""
    rows = [
        (name, channels, *map(float, separation(patterns_of(clips)[:, kept], clips.emotion)))
        for name, clips in datasets.items()
        for channels, kept in (("all", slice(None)), ("discriminative", DISCRIMINATIVE))
    ]
    return pd.DataFrame(rows, columns=["dataset", "channels", "within", "between", "d_prime"])


def comparison_table(ours: pd.DataFrame, theirs: pd.DataFrame, bases: Bases | None = None) -> pd.DataFrame:
    """Table 2. Without bases there is only the OVR space. A side's vertices come from its native values."""

    def spaces(clips: pd.DataFrame) -> dict[str, Tensor]:
        weights = patterns_of(clips)
        found = {"ovr": weights[:, NOT_GAZE]}
        if bases is not None:
            native = FLAME_COLUMNS[0] in clips
            flame = patterns_of(clips, FLAME_COLUMNS).to(bases.flame) if native else to_flame(weights, bases).values
            found["flame"] = flame[:, : len(EXPRESSION_COLUMNS)]
            values, basis = (flame, bases.flame) if native else (weights, bases.ovr[:, : len(FACE_CHANNELS)])
            found["vertex"] = values.to(basis).float() @ basis.T.float()
        return found

    a, b = spaces(ours), spaces(theirs)
    tables = {space: compared(a[space], ours.emotion, b[space], theirs.emotion) for space in a}
    return pd.concat(tables, names=["space"]).reset_index("space").reset_index(drop=True)


def retention_table(annotated: pd.Series, weights: Tensor) -> pd.DataFrame:
    """Table 3: how often an annotated action unit still has a channel of 0.05 or more among `(N, 63)` weights."""
    marked = pd.DataFrame([[unit in units for unit in UNITS] for units in map(units_in, annotated)], columns=UNITS)
    retained = marked & (unit_strengths(weights) >= _RETAINED_FROM).cpu().numpy()
    names = TABLE.groupby("action_unit").family.first()
    table = pd.DataFrame({"name": names, "annotated": marked.sum(), "retained": retained.sum()})
    table = table[table.annotated > 0].rename(index=lambda unit: f"AU{unit}")
    table.loc["all"] = ["", table.annotated.sum(), table.retained.sum()]
    return table.assign(rate=table.retained / table.annotated.clip(lower=1)).reset_index(names="action_unit")


def agreement_table(stimulus: pd.Series, reported: pd.Series) -> pd.DataFrame:
    """Section 4: how self-reports stand to the stimulus labels, over the clips that have both."""
    both = (stimulus != "") & (reported != "")
    same, basic = (stimulus == reported)[both], reported[both].isin(BASIC)
    outcomes = {"agrees": same, "another basic emotion": ~same & basic, "not a basic emotion": ~same & ~basic}
    rows = [(name, int(own.sum()), own.mean()) for name, own in outcomes.items()]
    return pd.DataFrame(rows, columns=["self_report", "clips", "share"])


def hit_rates(path: Path) -> pd.DataFrame:
    """Figure 2, from a row per viewing: `stimulus, target, reported`, and optionally `intensity` and `suppression`."""
    table = read_table(path, required=("stimulus", "target", "reported"))
    ratings = pd.DataFrame({"stimulus": table.names("stimulus"), "target": emotions_in(table, "target")})
    table.refuse(ratings.target == "", "target", "is blank")
    reported = emotions_in(table, "reported")
    ratings["hit_rate"] = (reported == ratings.target).astype(float).mask(reported == "")
    ratings = ratings.assign(**{name: table.numbers(name) for name in ("intensity", "suppression") if table.find(name)})
    groups = ratings.groupby(["target", "stimulus"])
    rates = groups.mean().assign(viewers=groups.hit_rate.count()).reset_index()
    return rates.sort_values(["target", "hit_rate"], ascending=[True, False], ignore_index=True)
