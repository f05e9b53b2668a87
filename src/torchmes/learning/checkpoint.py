"""A fitted model on disk, with the settings that its features were made with."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from torchmes.config import as_dict, changed
from torchmes.errors import InputError, SettingsError
from torchmes.io.files import write_bytes
from torchmes.learning.model import Model, build_model
from torchmes.learning.settings import Recipe
from torchmes.motion.settings import Extraction

FORMAT_VERSION = 1
"""A checkpoint is the user's data, so every later version loads it. Input groups keep their layout and meaning."""
_HEADER = "torchmes.checkpoint"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A loaded model file."""

    path: Path
    model: Model
    extraction: Extraction
    """What its training videos were extracted with."""
    key: str
    """Tells which training made it."""

    def check(self, extraction: Extraction) -> None:
        """Refuse an `extraction` whose features would differ from those that the model was fitted on."""
        given = dict(_flat(_of_features(extraction), "extraction"))
        for name, value in _flat(_of_features(self.extraction), "extraction"):
            if given[name] != value:
                raise SettingsError(f"{self.path}: was trained with {name} = {value}, but this run has {given[name]}")


def _of_features(extraction: Extraction) -> dict[str, Any]:
    """The settings that a feature can depend on. Which face was followed is not one, and regions are one value."""
    described = as_dict(replace(extraction, face=None))
    return described | {"regions": list(described["regions"].items())}


def _flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}")
    else:
        yield name, value


def save_checkpoint(path: Path, model: Model, recipe: Recipe, extraction: Extraction, key: str) -> None:
    """Write `model` to `path`, with the `recipe` and `extraction` that made it and the `key` of its training."""
    header = {"version": FORMAT_VERSION, "key": key, "recipe": as_dict(recipe)}
    header["extraction"] = as_dict(replace(extraction, face=None))  # which face was followed changes no feature
    state = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in model.state_dict().items()
    }
    write_bytes(path, save(state, {_HEADER: json.dumps(header)}))


def load_checkpoint(path: Path) -> Checkpoint:
    """The model file at `path`. Its class must be importable."""
    if not (path := Path(path)).is_file():
        raise InputError(f"{path}: no such file; torchmes train writes DIR/model.safetensors")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()[_HEADER])
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["version"] != FORMAT_VERSION:
            raise InputError(f"{path}: has checkpoint format {header['version']}; upgrade torchmes to read it")
        model = build_model(header["recipe"]["model"], header["recipe"]["model_args"])
        model.load_state_dict(state)
        return Checkpoint(path, model.eval(), changed(Extraction(), header["extraction"]), header["key"])
    except InputError:
        raise
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error
    except RuntimeError as error:
        raise InputError(f"{path}: its weights do not fit its model's class as that is now") from error
    except (OSError, SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: is not a whole torchmes checkpoint ({error})") from error
