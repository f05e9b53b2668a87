"""The paper's tables, from tables of clips such as `clips.read_clips` gives."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from torch import Tensor

from torchmes.blendshapes.channels import FACE_CHANNELS, TABLE
from torchmes.blendshapes.clips import patterns_of, units_in
from torchmes.blendshapes.emotions import BASIC, UNITS, emotions_in, unit_strengths
from torchmes.blendshapes.flame import EXPRESSION_COLUMNS, FLAME_COLUMNS, Bases, to_flame
from torchmes.blendshapes.statistics import DISCRIMINATIVE, NOT_GAZE, compared, separation
from torchmes.errors import InputError
from torchmes.io.finder import plain_text
from torchmes.io.tables import read_table

_RETAINED_FROM = 0.05  # the weight from which a channel counts as active; the paper gives none
_NO_LABEL = "unlabelled"


def emotion_table(emotions: pd.Series) -> pd.DataFrame:
    """Table 1: the count and the percentage of each of the clips' `emotions`, the most frequent first."""
    counts = emotions.replace("", _NO_LABEL).value_counts()
    table = counts.rename_axis("emotion").reset_index(name="clips")
    return table.assign(percent=100 * table.clips / len(emotions))


def duration_table(clips: pd.DataFrame) -> pd.DataFrame:
    """Table 6: the mean and SD of the length of `clips`, in milliseconds and samples, by emotion and over all."""
    lengths = clips[["samples"]].assign(
        emotion=clips.emotion.replace("", _NO_LABEL), ms=1000 * (clips.offset_s - clips.onset_s)
    )
    with_total = pd.concat((lengths.sort_values("emotion"), lengths.assign(emotion="all")))
    table = with_total.groupby("emotion", sort=False).agg(
        clips=("ms", "size"),
        ms_mean=("ms", "mean"),
        ms_sd=("ms", "std"),
        samples_mean=("samples", "mean"),
        samples_sd=("samples", "std"),
    )
    return table.reset_index()


def separation_table(datasets: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Table 5, for the labelled clips of each of `datasets`: with all channels, and with the discriminative ones."""
    rows = []
    for name, clips in datasets.items():
        patterns = patterns_of(clips)
        for channels, own in {"all": patterns, "discriminative": patterns[:, DISCRIMINATIVE]}.items():
            rows.append((name, channels, *map(float, separation(own, clips.emotion))))
    return pd.DataFrame(rows, columns=["dataset", "channels", "within", "between", "d_prime"])


def comparison_table(ours: pd.DataFrame, theirs: pd.DataFrame, bases: Bases | None = None) -> pd.DataFrame:
    """Table 2: how alike two datasets show each emotion.

    Args:
        ours: Labelled clips.
        theirs: Those of the other dataset.
        bases: With them, the clips are also compared as FLAME's values and as movements of its vertices.
    """
    our_spaces = _in_each_space(ours, bases)
    their_spaces = _in_each_space(theirs, bases)
    tables = {
        space: compared(our_spaces[space], ours.emotion, their_spaces[space], theirs.emotion) for space in our_spaces
    }
    return pd.concat(tables, names=["space"]).reset_index("space").reset_index(drop=True)


def retention_table(annotated: pd.Series, weights: Tensor) -> pd.DataFrame:
    """Table 3: how often an annotated action unit still has an active channel after translation from FLAME.

    Args:
        annotated: Each clip's action units as text, such as `4+L12`.
        weights: `(N, 63)`: its translated pattern.
    """
    is_annotated = pd.DataFrame([[unit in own for unit in UNITS] for own in map(units_in, annotated)], columns=UNITS)
    is_active = (unit_strengths(weights) >= _RETAINED_FROM).cpu().numpy()
    names = TABLE.groupby("action_unit").family.first()
    table = pd.DataFrame({"name": names, "annotated": is_annotated.sum(), "retained": (is_annotated & is_active).sum()})
    table = table[table.annotated > 0].rename(index=lambda unit: f"AU{unit}")
    table.loc["all"] = ["", table.annotated.sum(), table.retained.sum()]
    return table.assign(rate=table.retained / table.annotated.clip(lower=1)).reset_index(names="action_unit")


def agreement_table(stimulus: pd.Series, reported: pd.Series) -> pd.DataFrame:
    """Section 4: how the `reported` emotions stand to those of the `stimulus`, over the clips that have both."""
    has_both = (stimulus != "") & (reported != "")
    agrees = (stimulus == reported)[has_both]
    is_basic = reported[has_both].isin(BASIC)
    outcomes = {
        "agrees": agrees,
        "another basic emotion": ~agrees & is_basic,
        "not a basic emotion": ~agrees & ~is_basic,
    }
    rows = [(name, int(flags.sum()), flags.mean()) for name, flags in outcomes.items()]
    return pd.DataFrame(rows, columns=["self_report", "clips", "share"])


def hit_rates(path: Path) -> pd.DataFrame:
    """Figure 2: the share of its viewers in whom each stimulus drew the emotion that it was meant to.

    Args:
        path: A table with a row per viewing: `stimulus`, `target` and `reported`. If it has `intensity` or
            `suppression`, their means are added. A viewing with no reported emotion is neither a hit nor a miss.
    """
    table = read_table(path, required=("stimulus", "target", "reported"))
    if table.cells.empty:
        raise InputError(f"{path}: has no rows under its header")
    names = table.names("stimulus").map(plain_text)
    first_spellings = names.groupby(names.str.casefold()).transform("first")
    ratings = pd.DataFrame({"stimulus": first_spellings, "target": emotions_in(table, "target")})
    table.refuse(ratings.target == "", "target", "is blank")
    reported = emotions_in(table, "reported")
    ratings["hit_rate"] = (reported == ratings.target).astype(float).mask(reported == "")
    for name in ("intensity", "suppression"):
        if table.find(name):
            ratings[name] = table.numbers(name)
    groups = ratings.groupby(["target", "stimulus"])
    rates = groups.mean().assign(viewers=groups.hit_rate.count()).reset_index()
    return rates.sort_values(["target", "hit_rate"], ascending=[True, False], ignore_index=True)


def _in_each_space(clips: pd.DataFrame, bases: Bases | None) -> dict[str, Tensor]:
    """The vertices follow from the values that the clips came with, so that they pass through no translation."""
    weights = patterns_of(clips)
    spaces = {"ovr": weights[:, NOT_GAZE]}
    if bases is None:
        return spaces
    if FLAME_COLUMNS[0] in clips:
        flame = patterns_of(clips, FLAME_COLUMNS).to(bases.flame)
        native, basis = flame, bases.flame
    else:
        flame = to_flame(weights, bases).values
        native, basis = weights.to(bases.ovr), bases.ovr[:, : len(FACE_CHANNELS)]
    return spaces | {"flame": flame[:, : len(EXPRESSION_COLUMNS)], "vertex": native.float() @ basis.T.float()}
