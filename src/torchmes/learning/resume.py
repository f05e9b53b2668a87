"""Lightning's checkpoints as safetensors, so that resuming loads no pickle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.plugins import CheckpointIO
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from torchmes.errors import InputError
from torchmes.io.files import write_bytes

FORMAT_VERSION = 1
_HEADER = "torchmes.resume"


def _packed(value: Any, tensors: dict[str, Tensor]) -> Any:
    """What JSON can hold. Dictionaries become pairs, as an optimizer's keys are numbers."""
    if isinstance(value, Tensor):
        tensors[name := str(len(tensors))] = value.detach().cpu().clone(memory_format=torch.contiguous_format)
        return {"tensor": name}
    if isinstance(value, Mapping):
        return {"pairs": [[key, _packed(inner, tensors)] for key, inner in value.items()]}
    return [_packed(inner, tensors) for inner in value] if isinstance(value, list | tuple) else value


class SafeCheckpoints(CheckpointIO):
    """A `CheckpointIO` whose files are safetensors, with all else as JSON in their header."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        tensors: dict[str, Tensor] = {}
        header = json.dumps(_packed({"version": FORMAT_VERSION, "state": checkpoint}, tensors))
        write_bytes(Path(path), save(tensors, {_HEADER: header}))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        try:
            with safe_open(path, "pt") as file:
                content = json.loads(
                    file.metadata()[_HEADER],
                    object_hook=lambda one: (
                        dict(one["pairs"]) if "pairs" in one else file.get_tensor(one["tensor"]).clone()
                    ),
                )
            if content["version"] != FORMAT_VERSION:
                raise ValueError(f"it has format {content['version']}")
            return content["state"]
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: cannot be resumed from ({error}); delete it to start again") from error

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class SaveEachEpoch(Callback):
    """Writes the trainer's state to `path` after every epoch."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path)
