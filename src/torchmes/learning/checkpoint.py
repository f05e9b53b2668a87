"""A fitted model on disk, with the settings that its features were made with."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from torchmes.errors import InputError, SettingsError
from torchmes.io.files import write_bytes
from torchmes.learning.model import Model, Proposals, build_model
from torchmes.learning.predicting import as_found, propose
from torchmes.learning.settings import Recipe
from torchmes.learning.video import FEATURE_REVISION, Video
from torchmes.motion.settings import Extraction
from torchmes.motion.store import EXTRACTOR_REVISION
from torchmes.settings import Settings, as_dict, changed
from torchmes.spotting.found import Found, visible
from torchmes.spotting.run import Spotter

FORMAT_VERSION = 1
_HEADER = "torchmes.checkpoint"
_REVISIONS = [EXTRACTOR_REVISION, FEATURE_REVISION]
_USABLE_REVISIONS = [[1, 1], _REVISIONS]
"""Features keep their layout and meaning, so a model that was fitted on released ones runs on today's."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: Path
    model: Model
    extraction: Extraction
    key: str
    """Tells which training made it."""

    def check(self, settings: Settings) -> None:
        """Refuse a run whose features would differ from those it was fitted on."""
        if self.model.reads_pixels:
            name = type(self.model).__name__
            raise SettingsError(f"{self.path}: {name} reads pixels, not motion; run it with torchmes compare --test")
        self._check(settings.extraction)

    def _check(self, extraction: Extraction) -> None:
        given = dict(_flat(as_dict(replace(extraction, face=None)), "extraction"))
        for name, value in _flat(as_dict(self.extraction), "extraction"):
            if given[name] != value:
                raise SettingsError(f"{self.path}: was trained with {name} = {value}, but this run has {given[name]}")

    def found(self, spotter: Spotter) -> Found:
        batch, parts = spotter.batch, []
        model = self.model.to(batch.device)
        for motion, first in zip(batch.motions, batch.layout.starts.tolist(), strict=True):
            self._check(motion.settings)
            own = propose(model, motion, model.inputs(Video(motion, device=batch.device)))
            rows = Proposals(own.start + first, own.apex + first, own.end + first, own.is_macro, own.score)
            parts.append(as_found(spotter, rows))
        return visible(parts, spotter.visibility)


def _flat(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}")
    else:
        yield name, value


def save_checkpoint(path: Path, model: Model, recipe: Recipe, extraction: Extraction, key: str) -> None:
    header = {"version": FORMAT_VERSION, "revisions": _REVISIONS, "key": key, "recipe": as_dict(recipe)}
    header["extraction"] = as_dict(replace(extraction, face=None))  # which face was followed changes no feature
    state = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in model.state_dict().items()
    }
    write_bytes(path, save(state, {_HEADER: json.dumps(header)}))


def load_checkpoint(path: Path) -> Checkpoint:
    if not (path := Path(path)).is_file():
        raise InputError(f"{path}: no such file; torchmes train writes DIR/model.safetensors")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()[_HEADER])
            state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["version"] != FORMAT_VERSION:
            raise InputError(f"{path}: has checkpoint format {header['version']}; upgrade torchmes to read it")
        if header["revisions"] not in _USABLE_REVISIONS:
            raise InputError(f"{path}: was trained on the features of another torchmes version; train it again")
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
