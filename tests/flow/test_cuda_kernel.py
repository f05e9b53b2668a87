"""The Triton kernel without a GPU. With one, `test_flow.py` runs it too."""

import os
import re
import subprocess
import sys

import pytest

triton = pytest.importorskip("triton")

INTERPRETED = """
import torch
from torchmes.bench.pairs import endpoint_error, moved_pairs, portrait
from torchmes.flow import cpu_kernel, cuda_kernel, solver, tvl1

a, b, truth = moved_pairs(portrait(1, size=130), largest_px=2)
cpu_kernel.refine = lambda *arguments: solver.refine(*arguments, cuda_kernel.iterate)
for height, width in [(2, 2), (20, 31), (64, 50), (65, 130), (128, 128)]:
    pair = a[..., :height, :width], b[..., :height, :width]
    flow = tvl1(*pair)
    print((flow - tvl1(*pair, kernels=False)).abs().max().item())
print(endpoint_error(flow, truth[..., :128, :128]))
"""


def test_interpreted_kernel_equals_plain_torch_and_finds_known_flow():
    environment = os.environ | {"TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"}
    result = subprocess.run([sys.executable, "-c", INTERPRETED], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    *differences, error = map(float, result.stdout.split())
    assert len(differences) == 5 and max(differences) < 1e-3
    assert error < 0.1


@pytest.mark.parametrize("architecture", [80, 90])
def test_kernel_compiles_without_spills(architecture, tmp_path):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from torchmes.flow.cuda_kernel import WARPS_BY_TILE, _iterate_kernel

    types = dict.fromkeys(("state", "linear", "out"), "*fp32") | dict.fromkeys(("reach", "theta", "rate"), "fp32")
    signature = {name: types.get(name, "i32") for name in _iterate_kernel.arg_names} | {"TILE": "constexpr"}
    aligned = {(place,): [["tt.divisibility", 16]] for place in range(3)}
    for tile, warps in WARPS_BY_TILE.items():
        source = ASTSource(_iterate_kernel, signature, {"TILE": tile}, aligned)
        compiled = triton.compile(source, target=GPUTarget("cuda", architecture, 32), options={"num_warps": warps})
        (tmp_path / "kernel.cubin").write_bytes(compiled.asm["cubin"])
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", tmp_path / "kernel.cubin"], text=True
        )
        assert re.findall(r"(?:STACK|LOCAL):(\d+)", usage) == ["0", "0"], usage
