"""What is known about landmark sequences: intensity curves, emotions, and the phases of action units."""

import re
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.landmark_tables import frame_numbers
from torchmes.io.tables import read_table

PHASES = ("onset", "apex", "offset", "neutral")
"""The frames at which a unit starts to rise, is full, starts to fall, and is gone."""
Units = dict[str, list[tuple[int, ...]]]
"""Each unit's activations, as `PHASES`."""
_MAX_MARKER_BYTES = 2**22
# MMI's marker types are 1 for onset, 2 for apex, 3 for offset and 0 for neutral. A unit may peak again before it is
# gone: then it is full from its first apex to its last offset.
_ACTIVATION = r"(1)1*(2)[123]*(3)(0)"


def read_curves(path: Path) -> pd.DataFrame:
    """`video, frame, intensity` from the table at `path`, in order of frames and without blank intensities."""
    table = read_table(path, required=("video", "frame", "intensity"))
    curves = pd.DataFrame({"video": table.names("video"), "frame": frame_numbers(table, "frame")})
    table.refuse(curves.duplicated(), "frame", "is repeated for its video")
    return curves.assign(intensity=table.numbers("intensity")).dropna().sort_values("frame")


def read_emotions(path: Path) -> pd.DataFrame:
    """`video, emotion` from the table at `path`, which has a row for each video. Emotions are in lower case."""
    table = read_table(path, required=("video", "emotion"))
    table.refuse(table.names("video").duplicated(), "video", "is repeated")
    table.refuse(table.text("emotion") == "", "emotion", "is blank")
    emotions = table.names("emotion").str.normalize("NFC").str.casefold()
    return pd.DataFrame({"video": table.names("video"), "emotion": emotions})


def unit_name(text: str) -> str:
    """One spelling for the action unit that `text` names.

    >>> unit_name("au 01"), unit_name("30L"), unit_name("12.0")
    ('AU1', 'AU30L', 'AU12')
    """
    found = re.fullmatch(r"(?:AU)?[\s_]*0*(\d+)(?:[.,]0+)?(\w*)", text.strip().upper())
    return f"AU{found[1]}{found[2]}" if found else text.strip()


def read_units(path: Path) -> pd.DataFrame:
    """`video, unit` and the `PHASES` from the table at `path`, a row for each activation."""
    table = read_table(path, required=("video", "unit", *PHASES))
    table.refuse(table.text("unit") == "", "unit", "is blank")
    phases = {name: frame_numbers(table, name) for name in PHASES}
    for earlier, later in pairwise(PHASES):
        table.refuse(phases[later] < phases[earlier], later, f"lies before the {earlier}")
    return pd.DataFrame({"video": table.names("video"), "unit": table.names("unit").map(unit_name)} | phases)


def read_mmi_markers(path: Path) -> tuple[Units, list[str]]:
    """The units with whole activations, and the names of those that lack markers.

    Args:
        path: One of MMI's `*-oao_aucs.xml` files. Its frames count from 1, and the result's from 0.
    """
    try:
        if path.stat().st_size > _MAX_MARKER_BYTES:
            raise InputError(f"{path}: is too large for one session's markers")
        elements = ElementTree.parse(path).iter("ActionUnit")
        listed = [(unit_name(unit.attrib["Number"]), _activations(unit)) for unit in elements]
    except InputError:
        raise
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as MMI's action-unit markers ({error})") from error
    units: Units = {}
    for name, activations in listed:
        if activations:
            units.setdefault(name, []).extend(activations)
    return units, [name for name, activations in listed if not activations]


def _activations(unit: ElementTree.Element) -> list[tuple[int, ...]]:
    """A unit's activations as `PHASES`; none, unless all are whole."""
    markers = sorted(unit.iter("Marker"), key=lambda marker: int(marker.attrib["Frame"]))
    frames = [int(marker.attrib["Frame"]) - 1 for marker in markers]
    types = [int(marker.attrib["Type"]) for marker in markers]
    story = "".join(str(kind) if 0 <= kind <= 3 else "?" for kind in types)
    if re.sub(f"{_ACTIVATION}|0", "", story):
        return []
    return [tuple(frames[one.start(group)] for group in (1, 2, 3, 4)) for one in re.finditer(_ACTIVATION, story)]
