"""The few TFLite operations of the face models, run as a batched torch module."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tflite
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.forward = function


class TFLiteGraph(nn.Module):
    """Takes `(B, 3, H, W)`, and returns the file's outputs with B in place of their leading 1.

    `taps` are the places, among `layers`, of inner layers whose outputs are returned after those.
    """

    def __init__(self, path: Path, taps: Sequence[int] = ()) -> None:
        super().__init__()
        model = tflite.Model.GetRootAs(path.read_bytes())
        graph = model.Subgraphs(0)
        self.layers = nn.ModuleList()
        self._wiring: list[tuple[list[int], int]] = []
        self._input, self._outputs = graph.Inputs(0), graph.OutputsAsNumpy().tolist()
        aliases: dict[int, int] = {}
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            name = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            inputs, output = [aliases.get(i, i) for i in operator.InputsAsNumpy().tolist()], operator.Outputs(0)
            if name == "DEQUANTIZE":
                aliases[output] = inputs[0]
                continue
            values = {i: _constant(model, graph.Tensors(i)) for i in inputs}
            shapes = [graph.Tensors(i).ShapeAsNumpy().tolist() for i in (inputs[0], output)]
            self.layers.append(_layer(name, [value for value in values.values() if value is not None], *shapes))
            self._wiring.append(([i for i in inputs if values[i] is None], output))
        self._outputs += [self._wiring[place][1] for place in taps]
        self._last_use = {i: step for step, (inputs, _) in enumerate(self._wiring) for i in inputs}
        self._last_use |= dict.fromkeys(self._outputs, len(self._wiring))
        self.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> list[Tensor]:
        values = {self._input: images.contiguous(memory_format=torch.channels_last)}
        for step, (layer, (inputs, output)) in enumerate(zip(self.layers, self._wiring, strict=True)):
            values[output] = layer.forward(*(values.pop(i) if self._last_use[i] == step else values[i] for i in inputs))
        return [values[i] for i in self._outputs]


def _constant(model: Any, tensor: Any) -> Tensor | None:
    data = model.Buffers(tensor.Buffer())
    if not data.DataLength():
        return None
    values = data.DataAsNumpy().view(_DTYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy())
    return torch.from_numpy(values.astype(np.float32))


def _layer(name: str, constants: list[Tensor], in_shape: list[int], out_shape: list[int]) -> nn.Module:
    """Shapes are the file's, with channels last. Neither model fuses an activation into another operation."""
    match name:
        case "CONV_2D":
            return _convolution(constants[0].permute(0, 3, 1, 2), constants[1], in_shape, out_shape)
        case "DEPTHWISE_CONV_2D":
            return _convolution(constants[0].permute(3, 0, 1, 2), constants[1], in_shape, out_shape)
        case "PRELU":
            activation = nn.PReLU(in_shape[-1])
            activation.weight.data = constants[0].flatten()
            return activation
        case "RELU":
            return nn.ReLU()
        case "MAX_POOL_2D":
            return nn.MaxPool2d(2)
        case "ADD":
            return _Function(torch.add)
        case "PAD":
            return _Function(
                lambda x: F.pad(x.permute(0, 2, 3, 1), (0, out_shape[3] - in_shape[3])).permute(0, 3, 1, 2)
            )
        case "RESHAPE":
            return _Function(lambda x: x.permute(0, 2, 3, 1).reshape(len(x), *out_shape[1:]))
        case "CONCATENATION":
            return _Function(lambda *parts: torch.cat(parts, dim=1))
    raise NotImplementedError(f"TFLite operation {name}")


def _convolution(weight: Tensor, bias: Tensor, in_shape: list[int], out_shape: list[int]) -> nn.Module:
    kernel, side, out_side = weight.shape[-1], in_shape[1], out_shape[1]
    stride = side // out_side
    padding = max((out_side - 1) * stride + kernel - side, 0)
    before = 0 if padding % 2 else padding // 2
    groups = in_shape[3] // weight.shape[1]
    convolution = nn.Conv2d(in_shape[3], len(weight), kernel, stride, before, groups=groups, device="meta")
    convolution.weight, convolution.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    if padding % 2 == 0:
        return convolution
    # TFLite puts the odd row and column of padding last, which a torch convolution cannot.
    return nn.Sequential(nn.ZeroPad2d((padding // 2, padding - padding // 2) * 2), convolution)
