from collections.abc import Iterable
from typing import Annotated

from typer import Option

from torchmes.cli import options


def _show(rows: Iterable[tuple[str, str, str]]) -> None:
    for what, ours, peer in rows:
        print(f"{what:<50}  {ours:<42}  {peer}".rstrip(), flush=True)


def bench(
    device: options.Device = "auto",
    full: Annotated[bool, Option("--full", help="Also time a tenfold corpus and sweeps of 100 settings.")] = False,
    weights: options.Weights = None,
) -> None:
    """Check each kernel against plain torch, then time each stage beside its peer.

    \b
      torchmes bench --device cuda:0
    """
    import platform
    from contextlib import suppress

    import torch

    from torchmes.bench import kernels
    from torchmes.devices import devices, usable_cores
    from torchmes.errors import WeightsError
    from torchmes.threads import torch_threads

    chosen = devices(device)[0]
    hardware = torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else f"{platform.machine()} CPU"
    print(f"{hardware}, {usable_cores()} core(s), torch {torch.__version__}. Kernels and their peers run on one core.")
    with suppress(ImportError):
        import cv2

        cv2.setNumThreads(1)
    with torch_threads(1):
        for rows in (kernels.checks(chosen), kernels.flow(chosen), kernels.pixelmatch()):
            _show(rows)
    try:
        from torchmes.bench import pipeline
        from torchmes.corpus.runner import Resources

        _show(pipeline.rows(Resources([chosen], weights=weights), full=full))
    except (ImportError, WeightsError) as error:
        _show([("whole videos", "skipped", str(error))])
