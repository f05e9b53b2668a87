"""What happened in a run: notes, failures and the exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from torchmes.errors import InputError

NOTHING_DONE, SOME_FAILED = 1, 3
"""Exit statuses. Click takes 2, for a wrong command line."""


@dataclass(eq=False)
class RunLog:
    """Every command fills one, prints it at its end, and stores it in `run.json`.

    >>> log = RunLog(failures={"b": "b.mp4: no face was found"})
    >>> log.status, RunLog(done={"a"}).status, RunLog(done={"a"}, failures=log.failures).status
    (1, 0, 3)
    """

    done: set[str] = field(default_factory=set)
    """The inputs that were analysed."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why each other input was not."""
    refused: list[str] = field(default_factory=list)
    """Why a step that was asked for could not be run."""
    _notes: dict[str, None] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """In the order in which they first came."""
        return list(self._notes)

    def note(self, *texts: str) -> None:
        """Tell the user each of `texts`, once."""
        self._notes.update(dict.fromkeys(texts))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Around a step that may not suit the inputs, so that it costs none of the other results."""
        try:
            yield
        except InputError as error:
            self.refused.append(str(error))

    @property
    def status(self) -> int:
        """The command's exit status."""
        if self.failures and not self.done:
            return NOTHING_DONE
        return SOME_FAILED if self.failures or self.refused else 0
