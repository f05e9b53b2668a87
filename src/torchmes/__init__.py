"""Find facial micro- and macro-expressions in long recordings.

    events = torchmes.spot("interview.mp4")

Names are imported when first used, so that the command starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "spot": "api",
    "extract": "api",
    "extract_many": "api",
    "Events": "events",
    "Motion": "motion.record",
    "load_motion": "motion.store",
    "save_motion": "motion.store",
    "load_settings": "settings",
    "read_labels": "corpus.labels",
    "score": "api",
    "Plots": "report.plots",
    "TorchmesError": "errors",
}
_MODULES = ("blendshapes", "errors", "features", "flow", "intensity", "learning")

if TYPE_CHECKING:
    from torchmes.api import extract as extract
    from torchmes.api import extract_many as extract_many
    from torchmes.api import score as score
    from torchmes.api import spot as spot
    from torchmes.corpus.labels import read_labels as read_labels
    from torchmes.errors import TorchmesError as TorchmesError
    from torchmes.events import Events as Events
    from torchmes.motion.record import Motion as Motion
    from torchmes.motion.store import load_motion as load_motion
    from torchmes.motion.store import save_motion as save_motion
    from torchmes.report.plots import Plots as Plots
    from torchmes.settings import load_settings as load_settings


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"torchmes.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"torchmes.{name}")
    raise AttributeError(f"module 'torchmes' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
