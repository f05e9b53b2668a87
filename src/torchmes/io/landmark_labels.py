"""What is known about landmark sequences: intensity curves, emotions, and the phases of action units."""

import re
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.landmarks import frame_numbers
from torchmes.io.tables import read_table

PHASES = ("onset", "apex", "offset", "neutral")
"""The frames at which a unit starts to rise, is full, starts to fall, and is gone."""
Units = dict[str, list[tuple[int, ...]]]
"""Each unit's activations, as `PHASES`."""
_MAX_MARKER_BYTES = 2**22


def read_curves(path: Path) -> pd.DataFrame:
    """`video, frame, intensity`, in order of frames and without blank intensities."""
    table = read_table(path, required=("video", "frame", "intensity"))
    curves = pd.DataFrame({"video": table.names("video"), "frame": frame_numbers(table, "frame")})
    table.refuse(curves.duplicated(), "frame", "is repeated for its video")
    return curves.assign(intensity=table.numbers("intensity")).dropna().sort_values("frame")


def read_emotions(path: Path) -> pd.DataFrame:
    table = read_table(path, required=("video", "emotion"))
    table.refuse(table.names("video").duplicated(), "video", "is repeated")
    table.refuse(table.text("emotion") == "", "emotion", "is blank")
    return pd.DataFrame({"video": table.names("video"), "emotion": table.names("emotion").str.casefold()})


def unit_name(text: str) -> str:
    """One spelling for a unit.

    >>> unit_name("au 01"), unit_name("30L"), unit_name("12.0")
    ('AU1', 'AU30L', 'AU12')
    """
    found = re.fullmatch(r"(?:AU)?[\s_]*0*(\d+)(?:[.,]0+)?(\w*)", text.strip().upper())
    return f"AU{found[1]}{found[2]}" if found else text.strip()


def read_units(path: Path) -> pd.DataFrame:
    """`video, unit` and the `PHASES`, a row for each activation."""
    table = read_table(path, required=("video", "unit", *PHASES))
    table.refuse(table.text("unit") == "", "unit", "is blank")
    phases = {name: frame_numbers(table, name) for name in PHASES}
    for earlier, later in pairwise(PHASES):
        table.refuse(phases[later] < phases[earlier], later, f"lies before the {earlier}")
    return pd.DataFrame({"video": table.names("video"), "unit": table.names("unit").map(unit_name)} | phases)


def read_mmi_markers(path: Path) -> tuple[Units, list[str]]:
    """From MMI's `*-oao_aucs.xml`: the units with whole activations, and the names of those that lack markers."""
    try:
        if path.stat().st_size > _MAX_MARKER_BYTES:
            raise InputError(f"{path}: is too large for one session's markers")
        listed = [
            (
                unit_name(unit.attrib["Number"]),
                [(int(m.attrib["Frame"]), int(m.attrib["Type"])) for m in unit.iter("Marker")],
            )
            for unit in ElementTree.parse(path).iter("ActionUnit")
        ]
    except InputError:
        raise
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as MMI's action-unit markers ({error})") from error
    units: Units = {}
    partial = []
    for name, markers in listed:
        markers.sort(key=lambda marker: marker[0])
        types = "".join(str(kind) if 0 <= kind <= 3 else "?" for _, kind in markers)
        # A unit may peak again before it is gone: then it is full from its first apex to its last offset.
        whole = list(re.finditer(r"(1)1*(2)[123]*(3)(0)", types))
        if whole and not re.sub(r"1+2[123]*30|0", "", types):
            activations = [tuple(markers[one.start(group)][0] - 1 for group in (1, 2, 3, 4)) for one in whole]
            units.setdefault(name, []).extend(activations)
        else:
            partial.append(name)
    return units, partial
