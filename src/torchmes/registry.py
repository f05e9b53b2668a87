"""The one place where a spotter's name becomes a spotter."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torchmes.config import imported_class
from torchmes.errors import SettingsError
from torchmes.settings import Settings, load_settings
from torchmes.spotting.spotter import ByDefaultRules, ByPaperRules, Spotter

if TYPE_CHECKING:
    from torchmes.learning.model import Model

THRESHOLD = "threshold"
"""Among a model's `spotter_args`: the least score of an event, in place of the model's own."""
_BY_RULES: dict[str, Callable[[Settings], Spotter]] = {
    "default": lambda settings: ByDefaultRules(settings.default),
    "paper": lambda settings: ByPaperRules(settings.paper),
}


def make_spotter(settings: Settings) -> Spotter:
    """The spotter that `settings` name: a checkpoint, one of ours, a baseline, or the class at a class path."""
    name, arguments = settings.spotter, dict(settings.spotter_args)
    if settings.checkpoint:
        return _from_checkpoint(settings.checkpoint, settings)
    if name in _BY_RULES:
        if arguments:
            raise SettingsError(f"the {name} spotter takes no spotter_args; its settings are under `{name}`")
        return _BY_RULES[name](settings)
    kind = imported_class(name)
    if kind is None or not issubclass(kind, Spotter):
        return _from_baseline(name, arguments)
    try:
        return kind(**arguments)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"spotter {name!r} cannot be made with {arguments}: {error}") from error


def spotting_settings(
    preset: str | None = None,
    config: Path | str | None = None,
    changes: Mapping[str, Any] = {},
    *,
    base: Settings | None = None,
    **short: Any,
) -> Settings:
    """`load_settings`, with its arguments. A checkpoint brings the extraction that it was trained with as `base`."""
    settings = load_settings(preset, config, changes, base=base, **short)
    if settings.checkpoint is None:
        return settings
    from torchmes.learning.checkpoint import load_checkpoint

    trained_with = load_checkpoint(settings.checkpoint).extraction
    return load_settings(preset, config, changes, base=Settings(trained_with), **short)


def regions_note(settings: Settings) -> list[str]:
    """A note if `settings` add regions that their spotter does not read."""
    added = [region.name for region in settings.extraction.added_regions]
    if not added or settings.spotter_name not in _BY_RULES:
        return []
    unread = f"the {settings.spotter} spotter reads only its own 18 regions"
    return [f"{unread}; {', '.join(added)} are measured for features and for a spotter of your own"]


def _from_checkpoint(path: Path, settings: Settings) -> Spotter:
    from torchmes.learning.checkpoint import load_checkpoint
    from torchmes.learning.predicting import ModelSpotter

    if settings.spotter not in _BY_RULES:
        raise SettingsError(f"give a checkpoint or the spotter {settings.spotter!r}, not both")
    if others := settings.spotter_args.keys() - {THRESHOLD}:
        raise SettingsError(f"a checkpoint takes only spotter_args.{THRESHOLD}, not {min(others)}")
    checkpoint = load_checkpoint(path)
    checkpoint.check(settings.extraction)
    return ModelSpotter(_thresholded(checkpoint.model, settings.spotter_args.get(THRESHOLD)), checkpoint.check)


def _from_baseline(name: str, arguments: dict[str, Any]) -> Spotter:
    from torchmes.baselines.experiment import load_experiment
    from torchmes.learning.model import build_model
    from torchmes.learning.predicting import ModelSpotter

    recipes = load_experiment().methods
    if name not in recipes:
        ready = [*_BY_RULES, *(method for method, recipe in recipes.items() if not recipe.needs_labels)]
        raise SettingsError(f"spotter {name!r} is not one of {', '.join(ready)}, or the class path of a Spotter")
    if recipes[name].needs_labels:
        raise SettingsError(f"{name} learns from labels: run torchmes train --method {name}, and give its --checkpoint")
    threshold = arguments.pop(THRESHOLD, None)
    model = build_model(recipes[name].model, recipes[name].model_args | arguments)
    return ModelSpotter(_thresholded(model.eval(), threshold))


def _thresholded(model: "Model", threshold: object) -> "Model":
    if threshold is None:
        return model
    if not isinstance(threshold, int | float):
        raise SettingsError(f"spotter_args.{THRESHOLD} is {threshold!r}, but must be a number")
    model.thresholds.fill_(threshold)
    return model
