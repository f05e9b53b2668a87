"""The Triton kernels without a GPU. With one, `test_solver.py` and `test_checked.py` run them too."""

import json
import os
import re
import subprocess
import sys

import pytest

triton = pytest.importorskip("triton")

# Triton decides at import whether it interprets, so this needs a process of its own.
INTERPRETED = """
import json
import torch
from torchmes.bench.pairs import endpoint_error, moved_pairs, portrait
from torchmes.flow import TUNED, Level, Schedule, checked, plain, tvl1
from torchmes.flow.cuda import linearize

linearize.BLOCK_PX = 16384  # the interpreter pays per program
verdicts = checked.verdicts(torch.device("cpu"))
steps = checked.cuda_steps(torch.device("cpu"))
assert all(step.__module__.startswith("torchmes.flow.cuda.") for step in steps)

a, b, truth = moved_pairs(portrait(1, size=130), largest_px=2)
far = 300 * torch.randn(2, 9, 7, 2, generator=torch.Generator().manual_seed(0)).pow(5).permute(0, 3, 1, 2)
images = [image[..., :9, :7].float().expand(2, -1, -1, -1) for image in (a, b)]
torch.testing.assert_close(steps.linearize(*images, far), plain.linearize(*images, far), atol=1e-2, rtol=1e-4)

differences, refine = [], plain.refine
brief = Schedule((Level(2, 3, 0.15, 0.3),), max_levels=2, scale_step=0.5)
for height, width, schedule in [(2, 2, brief), (20, 31, brief), (65, 130, brief), (128, 128, brief), (64, 50, TUNED)]:
    pair = a[..., :height, :width], b[..., :height, :width]
    plain.refine = refine
    expected = tvl1(*pair, schedule=schedule, kernels=False)
    plain.refine = lambda *arguments: refine(*arguments[:-1], steps)
    flow = tvl1(*pair, schedule=schedule, kernels=False)
    differences.append((flow - expected).abs().max().item())
error = endpoint_error(flow, truth[..., :64, :50])
print(json.dumps([[verdict.difference for verdict in verdicts.values()], differences, error]))
"""


def test_interpreted_kernels_equal_plain_torch_and_find_known_flow():
    environment = os.environ | {"TRITON_INTERPRET": "1", "OMP_NUM_THREADS": "1"}
    result = subprocess.run([sys.executable, "-c", INTERPRETED], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    at_first_use, differences, error = json.loads(result.stdout)
    assert len(at_first_use) == 2 and max(at_first_use) < 1e-4
    assert len(differences) == 5 and 0 < max(differences) < 1e-3
    assert error < 0.1


@pytest.mark.parametrize("architecture", [80, 90])
def test_kernels_compile_without_spills(architecture, tmp_path):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    from torchmes.flow.cuda.iterate import WARPS_BY_TILE, _iterate_kernel
    from torchmes.flow.cuda.linearize import BLOCK_PX, _terms_kernel, _warp_kernel

    launches = [(_iterate_kernel, {"TILE": tile}, warps) for tile, warps in WARPS_BY_TILE.items()]
    launches += [(kernel, {"BLOCK": BLOCK_PX}, 4) for kernel in (_warp_kernel, _terms_kernel)]
    types = dict.fromkeys(("state", "linear", "out", "image", "first", "warped", "flow"), "*fp32")
    types |= dict.fromkeys(("reach", "theta", "rate"), "fp32") | dict.fromkeys(("TILE", "BLOCK"), "constexpr")
    for kernel, constants, warps in launches:
        signature = {name: types.get(name, "i32") for name in kernel.arg_names}
        pointers = [place for place, kind in enumerate(signature.values()) if kind == "*fp32"]
        source = ASTSource(kernel, signature, constants, {(place,): [["tt.divisibility", 16]] for place in pointers})
        compiled = triton.compile(source, target=GPUTarget("cuda", architecture, 32), options={"num_warps": warps})
        (tmp_path / "kernel.cubin").write_bytes(compiled.asm["cubin"])
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", tmp_path / "kernel.cubin"], text=True
        )
        assert re.findall(r"(?:STACK|LOCAL):(\d+)", usage) == ["0", "0"], usage
