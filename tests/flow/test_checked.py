"""A kernel is used only once it has agreed with plain torch. Made-up kernels on the CPU stand for Triton's."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from torchmes.devices import DeviceNote
from torchmes.flow import checked, plain

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def first_use():
    checked._verdicts.cache_clear()
    yield
    checked._verdicts.cache_clear()


@pytest.fixture
def kernels(monkeypatch):
    """Right ones, until a test replaces them."""
    made_up = {
        "linearize": lambda *inputs: plain.linearize(*inputs),
        "iterate": lambda *inputs: plain.iterate(*inputs) * (1 + 1e-6),
    }
    monkeypatch.setattr(checked, "_kernel", made_up.get)
    return made_up


def test_right_kernels_are_checked_once_and_used_without_a_note(kernels):
    calls = []
    kernels["linearize"] = lambda *inputs: calls.append(1) or plain.linearize(*inputs)
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(4) as threads:
        chosen = set(threads.map(checked.cuda_steps, [CPU] * 4))
    assert chosen == {plain.Steps(**kernels)} and len(calls) == len(checked._SIZES)


def one_wrong_pixel_in_a_later_tile(state, linear, level):
    result = plain.iterate(state, linear, level)
    result[1:, :1, 66:67, 100:101] += 0.05
    return result


@pytest.mark.parametrize(
    "wrong",
    [
        one_wrong_pixel_in_a_later_tile,
        lambda state, linear, level: plain.iterate(state, linear, replace(level, iterations=10)),
        lambda state, linear, level: state * torch.nan,
    ],
)
def test_a_kernel_that_disagrees_is_not_used_and_the_other_is(kernels, wrong):
    kernels["iterate"] = wrong
    with pytest.warns(DeviceNote, match="the iterate kernel differs"):
        assert checked.cuda_steps(CPU) == (kernels["linearize"], plain.iterate)


def test_without_a_compiler_the_plain_path_runs_with_one_note(kernels):
    def unbuilt(*_):
        raise RuntimeError("Failed to find C compiler. Please specify via CC environment variable.")

    kernels.update(linearize=unbuilt, iterate=unbuilt)
    with pytest.warns(DeviceNote, match=r"plain torch.*Failed to find C compiler") as notes:
        assert checked.cuda_steps(CPU) == plain.Steps()
    assert len(notes) == 1


def test_without_triton_the_plain_path_runs_with_a_note(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    for name in plain.Steps._fields:
        monkeypatch.delitem(sys.modules, f"torchmes.flow.cuda.{name}", raising=False)
    with pytest.warns(DeviceNote, match="Triton is not installed"):
        assert checked.cuda_steps(CPU) == plain.Steps()


def test_a_full_card_does_not_condemn_a_kernel(kernels):
    def full(*_):
        raise torch.OutOfMemoryError

    right, kernels["iterate"] = kernels["iterate"], full
    with pytest.raises(torch.OutOfMemoryError):
        checked.cuda_steps(CPU)
    kernels["iterate"] = right
    assert checked.cuda_steps(CPU).iterate is right


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_both_kernels_pass_on_a_gpu(device):
    assert [verdict.problem for verdict in checked.verdicts(device).values()] == [None, None]
