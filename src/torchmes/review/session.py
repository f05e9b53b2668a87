"""A run's folder, opened for review by one coder."""

from pathlib import Path
from typing import Any

from torchmes.action_units import units_in_words
from torchmes.review.folder import ReviewFolder, coder_folder
from torchmes.review.items import Item, merged
from torchmes.review.replays import Replays
from torchmes.review.spotted import read_run
from torchmes.review.stimuli import find_stimuli


class Session:
    """All that the server answers from. Opening one brings the coder's files up to date with the run.

    Args:
        out: A folder that `spot` or `blendshapes spot` wrote.
        coder: Whose answers to show and store. Nobody else's are read.
        stimulus: The video that everyone watched, or a folder with one named like each recording.
        stimulus_start_s: The second of each recording at which that video began.
    """

    def __init__(
        self, out: Path, *, coder: str | None = None, stimulus: Path | None = None, stimulus_start_s: float = 0
    ) -> None:
        self.recordings = read_run(out)
        self.videos = list(self.recordings)
        self.stimuli = find_stimuli(stimulus, self.videos) if stimulus else {}
        self.stimulus_start_s = stimulus_start_s
        self.replays = Replays(self.recordings)
        self.folder = ReviewFolder(coder_folder(out, coder), self.recordings, self.replays.seconds)
        self.coder = coder and self.folder.path.name
        self.notes = self.folder.open(self.coder)
        """What the user should be told before they begin."""

    def items(self, video: str) -> list[Item]:
        """The events and answers of `video` as one list."""
        spotted = self.recordings[video]
        items = merged(spotted.events, self.folder.answers(video), by_face=spotted.by_face)
        return [item | self._shown_with(item, video) for item in items]

    def overview(self, video: str, face: int) -> dict[str, Any]:
        """The timeline of one `face` in `video`, without the events."""
        spotted = self.recordings[video]
        return self.replays.of(video, face).overview() | {
            "unusable": spotted.shown_with(face, spotted.unusable),
            "speech": spotted.shown_with(face, spotted.speech),
            "stimulus": video in self.stimuli,
        }

    def _shown_with(self, item: Item, video: str) -> Item:
        shown: Item = {
            "units_in_words": units_in_words(item["action_units"]),
            "estimate_in_words": units_in_words(item["estimated_action_units"]),
        }
        for mark in ("onset", "offset"):
            if item[f"{mark}_s"] is None:
                shown[f"{mark}_s"] = self.replays.seconds(video, item[mark])
        return shown
