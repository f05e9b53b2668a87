"""Filling in what a sheet of answers takes from the run, which may be a later one than the answers were given to."""

from collections.abc import Callable

from torchmes.review.answers import MARKS, Answer, Sheet, Unanswered
from torchmes.review.items import answered_events
from torchmes.review.spotted import Spotted

Clock = Callable[[str, int], float | None]
"""Gives the second at which a video shows a frame, or None if the recording cannot be read."""


def fit_sheet(sheet: Sheet, spotted: Spotted, clock: Clock) -> None:
    """Bring a sheet up to date, in place. What the reviewer said stays as it is.

    Args:
        sheet: The answers about a recording.
        spotted: That recording, in the run.
        clock: Times the frames that no event of the run names.
    """
    given_fps = spotted.facts.get("given_fps")
    event_of = answered_events(spotted.events, sheet.answers, by_face=spotted.by_face)
    for answer in sheet.answers:
        if answer.id in event_of:
            event = spotted.events[event_of[answer.id]]
            answer.face = event["face"]
            answer.estimated_action_units = event["estimated_action_units"]
        answer.face = answer.face or 1
        lacks_times = None in (answer.onset_s, answer.apex_s, answer.offset_s)
        if lacks_times or sheet.given_fps != given_fps:
            time_answer(answer, spotted, clock)

    answered = set(event_of.values())
    sheet.unanswered = [Unanswered(**event) for key, event in spotted.events.items() if key not in answered]
    sheet.video = spotted.video
    sheet.path = str(spotted.path)
    sheet.followed = spotted.followed
    sheet.given_fps = given_fps
    sheet.subject = spotted.subject or sheet.subject
    sheet.face_subjects = sheet.face_subjects | spotted.face_subjects


def time_answer(answer: Answer, spotted: Spotted, clock: Clock) -> None:
    """Set the seconds of `answer` from its frames, in place. `spotted` and `clock` are as for `fit_sheet`."""
    for mark in MARKS:
        frame = getattr(answer, mark)
        time_s = spotted.seconds[frame] if frame in spotted.seconds else clock(spotted.video, frame)
        setattr(answer, f"{mark}_s", time_s)
