"""Count the launches and bytes of one batch on the device path, with no GPU, and print the bound that follows."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from torchmes.face.regions import REGIONS, STEADY_POINTS
from torchmes.flow import TUNED, plain, solver
from torchmes.flow.cuda.iterate import ITERATIONS_PER_LAUNCH, tiling
from torchmes.motion.light import even_light
from torchmes.motion.reduce import reduce_flow

PAIRS, BYTES_PER_S, LAUNCH_S = 1024, 2.0e12, 10e-6  # 60% of an H100's 3.35 TB/s; torch's cost per call
PIXEL_ITERATIONS_PER_S = 1e11  # about 100 instructions each, at a third of 30e12 a second


class Counter(TorchDispatchMode):
    launches = moved = pixel_iterations = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        if not operation.is_view:
            tensors = [one for one in tree_leaves((args, result)) if isinstance(one, torch.Tensor)]
            self.launches += 1
            self.moved += sum(min(one.nbytes, one.untyped_storage().nbytes()) for one in tensors)
        return result

    def iterate(self, state, linear, level):
        tile, halo, down, across = tiling(*state.shape[2:])
        launches, loaded = -(-level.iterations // ITERATIONS_PER_LAUNCH) if halo else 1, PAIRS * down * across * tile**2
        self.launches += launches
        self.moved += launches * (9 * 4 * loaded + state.nbytes)
        self.pixel_iterations += level.iterations * loaded
        return state


with Counter() as counter:
    plain.iterate = counter.iterate
    images = even_light(torch.empty(PAIRS, 1, 128, 128, dtype=torch.uint8, device="meta"))
    levels, points = (
        solver.pyramid(images, TUNED),
        torch.empty(PAIRS, len(REGIONS) + len(STEADY_POINTS), 3, device="meta"),
    )
    reduce_flow(solver.solve(levels, levels, TUNED), images, images, points, points[..., 0] > 0)
parts = {
    f"{counter.launches} launches": counter.launches * LAUNCH_S,
    f"{counter.moved / 1e9:.1f} GB moved": counter.moved / BYTES_PER_S,
    f"{counter.pixel_iterations / 1e9:.1f} billion pixel-iterations": counter.pixel_iterations / PIXEL_ITERATIONS_PER_S,
}
for name, seconds in parts.items():
    print(f"{name}: {seconds * 1e3:.0f} ms")
print(f"Estimate, with nothing overlapping: {PAIRS / sum(parts.values()):,.0f} pairs/s")
