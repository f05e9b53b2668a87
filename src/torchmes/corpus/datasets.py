"""The standard datasets: their folders, their workbooks' readers, and what has been published on them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from torchmes.corpus import workbooks
from torchmes.io.workbook import Workbook

Published = dict[str, tuple[float | None, float | None, float | None]]


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One standard dataset. Its patterns are regular expressions for the end of a video's path, less any suffix."""

    title: str
    fps: float
    preset: str
    """The paper's settings for it."""
    read: Callable[[Workbook], pd.DataFrame | None]
    """`LABEL_FIELDS` as the workbook's text, by line number; None if the workbook is not this dataset's."""
    layout: str
    """Matches a video once the dataset is known. The groups are its subject and its own name."""
    signature: str
    """Matches a video so strictly that it tells the dataset without a workbook."""
    companions: str = ""
    """Matches folders beside the videos that are no recordings of their own."""
    has_macro: bool = True
    """False for short clips that are cut to one micro-expression each."""
    video_name: Callable[[str, str], str]
    subject_name: Callable[[str], str]
    published: Published = field(default_factory=dict)
    """F1 for micro, macro and all, under each paper's own protocol."""

    def identify(self, path: str) -> tuple[str, str] | None:
        """The name and the subject of the video at `path`; None if that is not in the dataset's layout."""
        found = _search(self.layout, path)
        if found is None:
            return None
        return self.video_name(found[1], found[2]), self.subject_name(found[1])

    def is_told_by(self, path: str) -> bool:
        """Whether a video at `path` can only be this dataset's."""
        return bool(_search(self.signature, path))

    def is_companion(self, path: str) -> bool:
        """Whether the folder at `path` only goes with a video, as its depth maps do."""
        return bool(self.companions and _search(self.companions, path))


def _search(pattern: str, path: str) -> re.Match[str] | None:
    return re.search(f"(?:^|/){pattern}$", path, re.IGNORECASE)


DATASETS = (
    Dataset(
        title="SAMM-LV",
        fps=200,
        preset="samm-lv",
        read=workbooks.read_samm_lv,
        layout=r"(\d{3})_(\d+)",
        signature=r"SAMM[ _-]?(?:long[ _-]?videos|LV)/\d{3}_\d+",
        video_name="{}_{}".format,
        subject_name=str,
        published={
            "MDMD": (0.036, 0.063, 0.045),
            "SP-FD": (0.133, 0.073, 0.100),
            "OF-FD": (0.216, 0.415, 0.364),
            "SOFTNet": (0.152, 0.217, 0.188),
            "TSMSNet": (0.088, 0.252, 0.247),
            "ABPN": (0.169, 0.335, 0.291),
            "AUW-GCN": (0.198, 0.429, 0.373),
            "LGSNet": (None, None, 0.388),
            "M-pattern": (0.287, 0.372, 0.342),
        },
    ),
    Dataset(
        title="SAMM",
        fps=200,
        preset="casme-ii",  # the paper's only settings for short clips, which are at the same rate
        read=workbooks.read_samm,
        has_macro=False,
        layout=r"(\d{3})_(\d+_\d+)",
        signature=r"SAMM/(\d{3})/\1_\d+_\d+",
        video_name="{}_{}".format,
        subject_name=str,
    ),
    Dataset(
        title="CASME II",
        fps=200,
        preset="casme-ii",
        read=workbooks.read_casme_ii,
        has_macro=False,
        layout=r"sub(\d\d)[/_](EP[^/]+)",
        signature=r"CASME[ _-]?(?:2|II)[^/]*/(?:[^/]+/)?sub\d\d/EP[^/]+",  # the first CASME has such clips too
        video_name="sub{}_{}".format,
        subject_name="sub{}".format,
        published={"S-pattern": (0.470, None, None), "M-pattern": (0.857, None, None)},
    ),
    Dataset(
        title="CAS(ME)3",
        fps=30,
        preset="casme-sq",
        read=workbooks.read_casme_3,
        layout=r"spNO\.(\d+)[/_]([a-z]+)/color",
        signature=r"spNO\.\d+/[a-z]+/color",
        companions=r"spNO\.\d+[/_][a-z]+/depth",
        video_name=lambda subject, clip: f"spNO.{subject}_{clip.lower()}",
        subject_name="spNO.{}".format,
    ),
    Dataset(
        title="CAS(ME)2",
        fps=30,
        preset="casme-sq",
        read=workbooks.read_casme_sq,
        layout=r"(\d\d)_(\d{4})[^/]*",  # by the digits, as one folder is misspelt
        signature=r"raw(?:pic|video)/s(\d\d)/\1_\d{4}[a-z][^/]*",
        video_name="{}_{}".format,
        subject_name="s{}".format,
        published={
            "MDMD": (0.008, 0.120, 0.038),
            "SP-FD": (0.055, 0.213, 0.140),
            "OF-FD": (0.197, 0.378, 0.344),
            "SOFTNet": (0.117, 0.241, 0.202),
            "TSMSNet": (0.197, 0.240, 0.228),
            "ABPN": (0.159, 0.336, 0.312),
            "AUW-GCN": (0.154, 0.424, 0.383),
            "LGSNet": (None, None, 0.464),
            "M-pattern": (0.261, 0.506, 0.456),
        },
    ),
)
