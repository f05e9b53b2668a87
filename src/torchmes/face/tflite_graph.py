"""Reading the face models' TFLite files into `face.layers`. Only the few operations that they use are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from torchmes.face.layers import Convolution, Depthwise, max_pool
from torchmes.face.vectors import LANES

_DTYPES = {tflite.TensorType.FLOAT32: np.float32, tflite.TensorType.FLOAT16: np.float16}


@dataclass(frozen=True)
class _Step:
    layer: Callable[..., np.ndarray]
    inputs: list[int]
    """The file's numbers for the tensors that the layer takes."""


class TFLiteGraph:
    """A model file, ready to run.

    Args:
        path: The file.
        taps: The file's numbers for inner tensors, which are then returned after its outputs.
    """

    def __init__(self, path: Path, taps: Sequence[int] = ()) -> None:
        self._model = tflite.Model.GetRootAs(path.read_bytes())
        self._graph = self._model.Subgraphs(0)
        self._input = self._graph.Inputs(0)
        self._input_shape = tuple(self._shape(self._input))
        self._steps: dict[int, _Step] = {}  # by the tensor that each makes, in the order in which they run
        self._same_as: dict[int, int] = {}
        for place in range(self._graph.OperatorsLength()):
            self._read(self._graph.Operators(place))

        outputs = [*self._graph.OutputsAsNumpy().tolist(), *taps]
        self._output_channels = {tensor: self._shape(tensor)[-1] for tensor in outputs}
        self._last_reader = {tensor: made for made, step in self._steps.items() for tensor in step.inputs}

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        """The model's outputs for one `(side, side, 3)` image, without their leading axis of 1."""
        if image.shape != self._input_shape:
            raise ValueError(f"expected an image of shape {self._input_shape}, got {image.shape}")
        values = {self._input: np.ascontiguousarray(image, np.float32)}
        for made, step in self._steps.items():
            values[made] = step.layer(*[values[tensor] for tensor in step.inputs])
            for tensor in step.inputs:
                if self._last_reader[tensor] == made and tensor not in self._output_channels:
                    del values[tensor]  # its memory is used again while it is still in the cache
        return [values[tensor][..., :channels] for tensor, channels in self._output_channels.items()]

    def _read(self, operator: Any) -> None:
        """Add a step for one operation, or fold it into the convolution before it."""
        name = tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        inputs = [self._same_as.get(tensor, tensor) for tensor in operator.InputsAsNumpy().tolist()]
        first, made = inputs[0], operator.Outputs(0)
        match name:
            case "DEQUANTIZE" | "PAD":  # a shortcut needs no padding, as its missing channels count as zeros
                self._same_as[made] = first
            case "CONV_2D":
                self._steps[made] = _Step(self._convolution(*inputs, made=made), [first])
            case "DEPTHWISE_CONV_2D":
                weights, bias = (_filled_up(self._constant(tensor)) for tensor in inputs[1:])
                self._steps[made] = _Step(Depthwise(weights[0], bias, self._stride(first, made)), [first])
            case "MAX_POOL_2D":
                self._steps[made] = _Step(max_pool, [first])
            case "ADD":
                convolved = self._steps.pop(inputs[1])
                self._steps[made] = _Step(convolved.layer, [*convolved.inputs, first])
            case "RELU" | "PRELU":
                convolved = self._steps.pop(first)
                assert isinstance(convolved.layer, Convolution)
                slopes = self._constant(inputs[1]).ravel() if name == "PRELU" else np.zeros(self._shape(made)[-1])
                self._steps[made] = _Step(replace(convolved.layer, slopes=_filled_up(slopes)), convolved.inputs)
            case "RESHAPE":
                self._steps[made] = _Step(partial(_reshaped, self._shape(first)[-1], self._shape(made)), [first])
            case "CONCATENATION":
                self._steps[made] = _Step(lambda *parts: np.concatenate(parts), inputs)
            case _:
                raise NotImplementedError(f"TFLite operation {name}")

    def _convolution(self, image: int, weights: int, bias: int, *, made: int) -> Convolution:
        by_input = self._constant(weights)  # (output channels, kernel side, kernel side, input channels)
        if image != self._input:
            by_input = _filled_up(by_input)
        by_output = _filled_up(np.moveaxis(by_input, 0, -1))
        by_vector = np.stack(np.split(by_output, by_output.shape[-1] // LANES, axis=-1))

        stride = self._stride(image, made)
        covered_side = (self._shape(made)[0] - 1) * stride + len(by_output)
        padding = covered_side - self._shape(image)[0]
        before = padding // 2  # TFLite puts an odd row of padding last
        offsets = _filled_up(self._constant(bias))
        packed = np.ascontiguousarray(by_vector)
        return Convolution(packed, offsets, np.ones_like(offsets), stride, (before, padding - before))

    def _stride(self, image: int, made: int) -> int:
        return self._shape(image)[0] // self._shape(made)[0]

    def _shape(self, tensor: int) -> list[int]:
        """Without the leading axis of 1."""
        return self._graph.Tensors(tensor).ShapeAsNumpy().tolist()[1:]

    def _constant(self, tensor: int) -> np.ndarray:
        described = self._graph.Tensors(tensor)
        raw = self._model.Buffers(described.Buffer()).DataAsNumpy()
        return raw.view(_DTYPES[described.Type()]).reshape(described.ShapeAsNumpy())


def _filled_up(values: np.ndarray) -> np.ndarray:
    """As contiguous float32, with zeros added along the last axis up to a whole number of vectors."""
    channels = values.shape[-1]
    filled = np.zeros((*values.shape[:-1], channels + -channels % LANES), np.float32)
    filled[..., :channels] = values
    return filled


def _reshaped(channels: int, shape: list[int], image: np.ndarray) -> np.ndarray:
    return image[..., :channels].reshape(shape)
