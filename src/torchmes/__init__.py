"""Find facial micro- and macro-expressions in long recordings.

    events = torchmes.spot("interview.mp4")

Names are imported when first used, so that the command starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "spot": "api.spotting",
    "extract": "api.extracting",
    "extract_many": "api.extracting",
    "Events": "events",
    "Motion": "motion.record",
    "load_motion": "motion.store",
    "save_motion": "motion.store",
    "load_settings": "settings",
    "read_labels": "corpus.labels",
    "score": "api.scoring",
    "Plots": "report.plots",
    "Spotter": "spotting.spotter",
    "RuleSpotter": "spotting.rules",
    "Interval": "spotting.rules",
    "Video": "spotting.video",
    "TorchmesError": "errors",
}
_MODULES = ("action_units", "blendshapes", "errors", "features", "flow", "functional", "intensity", "learning")

if TYPE_CHECKING:
    from torchmes.api.extracting import extract as extract
    from torchmes.api.extracting import extract_many as extract_many
    from torchmes.api.scoring import score as score
    from torchmes.api.spotting import spot as spot
    from torchmes.corpus.labels import read_labels as read_labels
    from torchmes.errors import TorchmesError as TorchmesError
    from torchmes.events import Events as Events
    from torchmes.motion.record import Motion as Motion
    from torchmes.motion.store import load_motion as load_motion
    from torchmes.motion.store import save_motion as save_motion
    from torchmes.report.plots import Plots as Plots
    from torchmes.settings import load_settings as load_settings
    from torchmes.spotting.rules import Interval as Interval
    from torchmes.spotting.rules import RuleSpotter as RuleSpotter
    from torchmes.spotting.spotter import Spotter as Spotter
    from torchmes.spotting.video import Video as Video


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"torchmes.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"torchmes.{name}")
    raise AttributeError(f"module 'torchmes' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
