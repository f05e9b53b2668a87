"""Which stored sheet of answers is about which recording of the run."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from torchmes.review.answers import Sheet
from torchmes.review.fingerprint import fingerprint
from torchmes.review.items import answered_events
from torchmes.review.spotted import Spotted

# Copies of one recording have one fingerprint, so a sheet goes to the copy in its old place, then to that of its name.
_PREFERENCES: tuple[Callable[[Sheet | Spotted], object], ...] = (
    lambda one: (one.frames, str(one.path)),
    lambda one: (one.frames, one.video),
    lambda one: one.frames,
)


class Claims:
    """Gives a run's `recordings` their sheets. Each file's fingerprint is taken once, and only if it is needed."""

    def __init__(self, recordings: Mapping[str, Spotted]) -> None:
        self._recordings = recordings
        self.fingerprint = cache(fingerprint)

    def among(self, sheets: Sequence[Sheet]) -> dict[str, Sheet]:
        """By video, the one of `sheets` that is about it. Videos that have none are left out."""
        claimed: dict[str, Sheet] = {}
        for key_of in _PREFERENCES:
            taken = {id(sheet) for sheet in claimed.values()}
            free = defaultdict(list)
            for sheet in sheets:
                if id(sheet) not in taken:
                    free[key_of(sheet)].append(sheet)
            for video, spotted in self._recordings.items():
                if video in claimed:
                    continue
                candidates = free[key_of(spotted)]
                if own := next((sheet for sheet in candidates if self._is_about(sheet, spotted)), None):
                    claimed[video] = own
                    candidates.remove(own)
        return claimed

    def _is_about(self, sheet: Sheet, spotted: Spotted) -> bool:
        # Another `--face` is another person. Format 1 does not say which face it is about, but it is about one.
        same_person = sheet.followed == spotted.followed if sheet.fingerprint else not spotted.by_face
        if not same_person:
            return False
        now = self.fingerprint(spotted.path)
        if now is None:  # as when its disk is not plugged in
            return Path(sheet.path) == spotted.path
        then = sheet.fingerprint or self.fingerprint(Path(sheet.path))
        if then:
            return then == now
        return sheet.video == spotted.video and _fits_events(sheet, spotted)


def _fits_events(sheet: Sheet, spotted: Spotted) -> bool:
    """Whether the run finds half of the answered events again: the only sign left if a format 1 recording moved."""
    answers = [answer for answer in sheet.answers if answer.found]
    found_again = answered_events(spotted.events, answers, by_face=False)
    return 2 * len(found_again) >= len(answers)
