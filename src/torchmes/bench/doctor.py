"""The checks of `torchmes doctor`. Each imports what it needs as it runs, so that a broken install can be reported."""

import os
import platform
import re
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from torchmes import __version__
from torchmes.errors import TorchmesError

if TYPE_CHECKING:
    import torch

_NEEDED = ("torch", "numpy", "numba", "av", "cv2", "scipy", "pandas", "matplotlib", "safetensors", "pydantic")
_OPTIONAL = ("triton", "torchvision", "lightning")
_DEMO_S = 6  # the demo's start holds one micro- and one macro-expression
_DEMO_FPS = 30
_FOLDERS = re.compile(r"""(?<![\w.:/])(?:[A-Za-z]:\\|~?/)(?:[^/\\\n'"():,;]+[/\\])+""")
_WEB_ADDRESS = re.compile(r"\w+://\S+|host='[^']*'")


class Finding(NamedTuple):
    """One line of the report. A `note` says that results are right, but come more slowly than they could."""

    level: Literal["ok", "note", "FAILED"]
    subject: str
    text: str


def findings(device: str, weights: Path | None) -> Iterator[Finding]:
    """Check the install, the device, each kernel and a short demo. No finding names a folder, a user or a host.

    Args:
        device: As `--device` takes it. Kernels and the demo run on the first device that it stands for.
        weights: The face models' folder, in place of the cache.
    """
    chosen: list[torch.device] = []
    basics: dict[str, Callable[[], str]] = {
        "torchmes": _system,
        "libraries": _libraries,
        "extras": _extras,
        "limits": _limits,
        "device": partial(_device, device, chosen),
    }
    for subject, check in basics.items():
        yield from _tried(subject, check)
    if not chosen:
        return
    try:
        from torchmes.bench.agreement import kernel_checks
    except Exception as error:
        yield Finding("FAILED", "kernels", _cause(error))
        return
    for subject, check in kernel_checks(chosen[0]).items():
        yield from _tried(subject, check)
    yield from _tried("demo", partial(_demo, chosen[0], weights))


def _tried(subject: str, check: Callable[[], str]) -> list[Finding]:
    """What a check says or raises, and then the notes that torchmes gave while it ran."""
    with warnings.catch_warnings(record=True) as caught:
        try:
            finding = Finding("ok", subject, without_private(check()))
        except Exception as error:
            finding = Finding("FAILED", subject, _cause(error))
    notes = [str(one.message) for one in caught if one.category.__module__.startswith("torchmes.")]
    return [finding, *(Finding("note", subject, without_private(note)) for note in notes)]


def _cause(error: Exception) -> str:
    if isinstance(error, TorchmesError):
        return without_private(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return without_private(f"{type(error).__name__} in {Path(place.filename).name}:{place.lineno}: {error}")


def without_private(text: str) -> str:
    """`text` on one line, without web addresses, and with files named without their folders.

    >>> without_private("/home/ann lee/study 2/face.tflite: is missing; see https://ann:secret@pypi.lab/simple")
    '.../face.tflite: is missing; see ...'
    """
    text = _WEB_ADDRESS.sub("...", text)
    home = os.path.expanduser("~")  # noqa: PTH111, as pathlib's raises for a user without a home
    if len(home) > 1:
        text = re.sub(rf"{re.escape(home)}\b", "~", text)
    return " ".join(_FOLDERS.sub(".../", text).split())


def _system() -> str:
    return f"{__version__}, Python {platform.python_version()}, {platform.system()} on {platform.machine()}"


def _libraries() -> str:
    versions, broken = [], []
    for name in _NEEDED:
        try:
            versions.append(f"{name} {import_module(name).__version__}")
        except Exception as error:
            broken.append(f"{name} cannot be imported ({error})")
    if broken:
        raise TorchmesError(f"{'; '.join(broken)}; install torchmes again. The others are {', '.join(versions)}")
    return ", ".join(versions)


def _extras() -> str:
    from importlib.metadata import distributions

    def described(name: str) -> str:
        versions = [distribution.version for distribution in distributions(name=name)]
        return f"{name} {versions[0]}" if versions else f"no {name}"

    return ", ".join(map(described, _OPTIONAL))


def _limits() -> str:
    import torch

    from torchmes.devices import usable_cores, usable_memory

    cores = f"{usable_cores()} of {os.cpu_count()} cores with {torch.backends.cpu.get_cpu_capability()}"
    return f"{cores}, {usable_memory() / 2**30:.1f} GB of memory"


def _device(name: str, chosen: "list[torch.device]") -> str:
    """Describe the devices that `name` stands for, and add them to `chosen`."""
    import torch

    from torchmes.devices import devices
    from torchmes.devices.driver import cards

    chosen += devices(name)
    parts = []
    for device in chosen:
        if device.type == "cpu":
            parts.append("cpu")
            continue
        major, minor = torch.cuda.get_device_capability(device)
        free_gb, total_gb = (size / 2**30 for size in torch.cuda.mem_get_info(device))
        memory = f"{free_gb:.0f} of {total_gb:.0f} GB free"
        parts.append(f"{device} ({torch.cuda.get_device_name(device)}, sm_{major}{minor}, {memory})")
    parts.append(f"torch is built for CUDA {torch.version.cuda}" if torch.version.cuda else "torch is without CUDA")
    parts.append(f"driver {found[0].driver}" if (found := cards()) else "nvidia-smi lists no GPU")
    return "; ".join(parts)


def _demo(device: "torch.device", weights: Path | None) -> str:
    """Render the demo's start, and take it through a whole run with a report, in a folder that is then deleted."""
    from torchmes.corpus.inputs import find_corpus
    from torchmes.corpus.renderer import Renderer
    from torchmes.evaluation.scoring import score
    from torchmes.extraction.runner import Resources
    from torchmes.io.encode import write_video
    from torchmes.runs.demo import SCRIPT
    from torchmes.runs.spot import spot_corpus
    from torchmes.settings import Settings

    script = replace(SCRIPT, duration_s=_DEMO_S, expressions=SCRIPT.expressions[:2])
    renderer = Renderer(size=(320, 320), pupil_distance_px=80, weights=weights)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        video = write_video(scratch / "demo.mp4", renderer.frames(script, _DEMO_FPS), _DEMO_FPS)
        results = spot_corpus(find_corpus([video]), scratch / "out", Settings(), Resources([device], weights=weights))
    if results.log.failures:
        raise TorchmesError("; ".join(results.log.failures.values()))
    counts = score(results.events.table, script.labels("demo", _DEMO_FPS))["all"]
    summary = f"found {counts['tp']} of {len(script.expressions)} scripted expressions, and {counts['fp']} false"
    if counts["tp"] < len(script.expressions):
        raise TorchmesError(summary)
    return summary
