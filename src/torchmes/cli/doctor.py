"""`torchmes doctor`."""

import typer

from torchmes.cli import options
from torchmes.cli.console import printable


def doctor(device: options.Device = "auto", weights: options.Weights = None) -> None:
    """Check the install, the device, each kernel and a short demo. Paste what it prints into a bug report.

    It reads none of your recordings, and prints no folder, user or host name. Like any first run, it fetches the
    face models and compiles the kernels.

    \b
      torchmes doctor
      torchmes doctor --device cuda:1
    """
    from torchmes.bench.doctor import findings

    failed = 0
    for level, subject, text in findings(device, weights):
        print(f"{level:<6}  {subject:<26}  {printable(text)}", flush=True)
        failed += level == "FAILED"
    print(f"\n{failed} check(s) failed." if failed else "\nEverything works.")
    if failed:
        raise typer.Exit(1)
