from pathlib import Path
from typing import Annotated

from typer import Option


def weights(out: Annotated[Path | None, Option(metavar="DIR", help="Put them here, not in the cache.")] = None) -> None:
    """Fetch the face models ahead of time, as for a machine that is offline.

    \b
      torchmes weights --out face-models
      torchmes spot interview.mp4 --weights face-models --out results
    """
    from torchmes.face.weights import cache_folder, fetch

    print(f"The face models are in {fetch(out or cache_folder())}")
