"""A strict stand-in for a GPU: tensors that say they are on `cuda:0`, and hold a CPU tensor.

It raises where CUDA would: on mixed devices, on NumPy's access, on a CPU generator and on integer matrix products. It
notes each place where the host would wait for the card. It knows nothing of cuDNN, Triton or speed, and skips backward
passes. `install` uses private parts of torch and cannot be undone, so call it only in a process of its own.
"""

import sys
import threading
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

import torchmes

CARD, HOST = torch.device("cuda:0"), torch.device("cpu")
waits = Counter()
"""How often the host has waited for the card, by line of torchmes."""
unrepeatable = Counter()
"""The same for sums of floats whose order CUDA leaves to chance."""
operations = Counter()
"""How often each operation has run on the card."""

_SOURCE = str(Path(torchmes.__file__).parent)
_INDEXING = {"index", "index_put", "_index_put_impl"}
_WAITING = {"_local_scalar_dense", "is_nonzero", "equal", "allclose", "nonzero", "masked_select", "bincount"}
_WAITING |= {"_unique", "_unique2", "unique_dim", "unique_consecutive", "_linalg_check_errors"}
_WAITING |= {"_linalg_eigh", "_linalg_svd"}
_FLOATS_ONLY = {"mm", "bmm", "mv", "addmm", "addmv", "baddbmm", "dot", "convolution"}
_ATOMIC_SUMS = {"scatter_add", "index_add"}
_thread = threading.local()


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        self = torch.Tensor._make_wrapper_subclass(cls, held.shape, device=CARD, **layout)
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, args, kwargs or {})

    def tolist(self):
        return self.detach().cpu().tolist()

    def backward(self, *_, **__):
        """Torch's engine would ask the real driver for its streams."""

    def __repr__(self):
        return f"OnCard({self.held!r})"

    def __format__(self, spec):
        return format(self.detach().cpu(), spec)

    def __deepcopy__(self, memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        return torch.nn.Parameter(copy, self.requires_grad) if isinstance(self, torch.nn.Parameter) else copy


class _Everywhere(TorchDispatchMode):
    """Also sees the operations that make a tensor from nothing."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if not types and not (kwargs and ("device" in kwargs or "pin_memory" in kwargs)):
            return operation(*args, **kwargs or {})
        return _run(operation, args, kwargs or {})

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which spares the import of torch's compiler


def _mapped(change, value):
    if isinstance(value, torch.Tensor):
        return change(value)
    return type(value)(_mapped(change, one) for one in value) if type(value) in (list, tuple) else value


def _run(operation, args, kwargs):
    tensors = []
    _mapped(tensors.append, (args, list(kwargs.values())))
    wrappers = {id(one.held): one for one in tensors if isinstance(one, OnCard)}
    target = kwargs.get("device")
    to_card = bool(wrappers) if target is None else torch.device(target).type == "cuda"
    kwargs = kwargs | ({"pin_memory": False} if "pin_memory" in kwargs else {})
    if not (wrappers or to_card):
        return operation(*args, **kwargs)

    name = operation.overloadpacket.__name__.removesuffix("_")
    operations[name] += 1
    _check(name, args, kwargs, tensors)
    if _would_wait(name, args, kwargs, to_card):
        waits[_place()] += 1

    def unwrapped(tensor):
        return tensor.held if isinstance(tensor, OnCard) else tensor

    def wrapped(tensor):
        known = wrappers.get(id(tensor))
        return known if known is not None and known.shape == tensor.shape else OnCard(tensor)

    on_host = {key: _mapped(unwrapped, value) for key, value in kwargs.items()}
    result = operation(*_mapped(unwrapped, args), **on_host | ({"device": HOST} if to_card and target else {}))
    if name == "copy":
        return args[0]
    if name == "_to_copy" and not to_card and kwargs.get("non_blocking"):
        return _not_there_yet(result)
    return _mapped(wrapped, result) if to_card else result


def _check(name, args, kwargs, tensors):
    if name in _INDEXING:  # a card's tensor may be indexed from the host, but not the other way round
        if not isinstance(args[0], OnCard):
            raise RuntimeError(f"{name}: a CPU tensor is indexed by, or set to, a CUDA tensor")
        tensors = args[2:3]
    is_transfer = name in ("copy", "_to_copy") or "device" in kwargs
    if not is_transfer and any(not isinstance(one, OnCard) and one.ndim for one in tensors):
        raise RuntimeError(f"{name}: expected all tensors to be on the same device, but found cuda:0 and cpu")
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"{name}: expected a 'cuda' generator, but found 'cpu'")
    if name in _FLOATS_ONLY and not args[1].is_floating_point():
        raise RuntimeError(f"{name} is not implemented on CUDA for {args[1].dtype}")
    if name in _ATOMIC_SUMS and args[0].is_floating_point():
        unrepeatable[_place()] += 1


def _would_wait(name, args, kwargs, to_card):
    if name == "_to_copy":
        return isinstance(args[0], OnCard) != to_card and not kwargs.get("non_blocking")
    if name == "copy":
        return isinstance(args[0], OnCard) != isinstance(args[1], OnCard) and not any(args[2:])
    if name in _INDEXING:
        indices = [index for index in args[1] if index is not None]
        return any(index.dtype == torch.bool or not isinstance(index, OnCard) for index in indices)
    return name in _WAITING or (name == "repeat_interleave" and kwargs.get("output_size") is None)


def _place():
    frame = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith(_SOURCE):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).relative_to(_SOURCE)}:{frame.f_lineno}" if frame else "elsewhere"


def _not_there_yet(values):
    """A copy to the host that nobody waits for holds nonsense, until this thread synchronises."""
    early = torch.full_like(values, 77)
    _thread.__dict__.setdefault("copies", []).append((early, values))
    return early


def _synchronize(*_):
    waits[_place()] += 1
    for early, values in _thread.__dict__.pop("copies", ()):
        early.copy_(values)


def _kernel(name):
    """In place of a Triton kernel: the same step on the held tensors, which is quicker than through the wrapper."""
    from torchmes.flow import plain
    from torchmes.flow.cpu.refine import iterate_until

    def iterate(state, linear, level):
        return iterate_until(state.clone(), linear, level, -1.0)[0]

    def kernel(*inputs):
        with _disable_current_modes():
            held = _mapped(lambda tensor: tensor.held, inputs)
            return OnCard({"linearize": plain.linearize, "iterate": iterate}[name](*held))

    return kernel


def _enter_thread():
    torch._C._set_only_lift_cpu_tensors(True)  # `torch.tensor(..., device=...)` then ends in an ordinary copy
    return _Everywhere()


def install():
    """From here on, torch sees one GPU, in this thread and in all that start later."""
    from torchmes.flow import checked

    torch._C._ensureCUDADeviceGuardSet()
    torch.backends.cudnn.enabled = False
    torch.__future__.set_overwrite_module_params_on_conversion(True)  # a parameter cannot become a wrapper in place
    stream = SimpleNamespace(synchronize=_synchronize, wait_stream=lambda other: None)
    answers = {"is_available": True, "device_count": 1, "current_device": 0, "get_device_name": "stand-in"}
    answers |= {"get_device_capability": (7, 0), "mem_get_info": (2**33, 2**33), "is_current_stream_capturing": False}
    answers |= {"Stream": stream, "current_stream": stream, "default_stream": stream, "stream": nullcontext()}
    answers |= {"get_rng_state": torch.zeros(16, dtype=torch.uint8), "get_rng_state_all": []}
    answers |= dict.fromkeys(("_lazy_init", "set_device", "set_rng_state", "set_rng_state_all", "empty_cache"))
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    torch.cuda.synchronize = _synchronize
    checked._kernel = _kernel

    usual_run = threading.Thread.run

    def run(thread):
        with _enter_thread():
            usual_run(thread)

    threading.Thread.run = run
    _enter_thread().__enter__()
