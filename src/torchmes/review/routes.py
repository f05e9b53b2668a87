"""What the page may ask for. Recordings are addressed by number, so no request ever names a file of the user's."""

import math
from typing import Any

from flask import Blueprint, Response, abort, current_app, request, send_file
from pydantic import BaseModel

from torchmes.blendshapes.emotions import CATEGORIES
from torchmes.review.answers import Answer
from torchmes.review.edits import coded_units
from torchmes.review.replay import Replay
from torchmes.review.session import Session
from torchmes.review.spotted import Spotted

routes = Blueprint("review", __name__)


class _Edit(BaseModel):
    seen: dict[str, Any] = {}
    """The item as the page showed it before the edit."""


def _session() -> Session:
    session: Session = current_app.config["REVIEW_SESSION"]
    return session


def _recording(place: int) -> Spotted:
    videos = _session().videos
    return _session().recordings[videos[place]] if place < len(videos) else abort(404)


def _face(spotted: Spotted) -> int:
    face = request.args.get("face", min(spotted.motions), int)
    return face if face in spotted.motions else abort(404)


def _replay(spotted: Spotted) -> Replay:
    return _session().replays.of(spotted.video, _face(spotted))


def _store(spotted: Spotted, key: str, wanted: Answer | None) -> dict[str, Any]:
    seen = _Edit.model_validate(request.get_json()).seen
    change = _session().folder.change(spotted.video, key, seen, wanted)
    return {
        "before": change.before and change.before.model_dump(),
        "after": change.after and change.after.model_dump(),
        "notes": change.notes,
        "items": _session().items(spotted.video),
    }


@routes.get("/")
def page() -> Response:
    """The page itself."""
    return current_app.send_static_file("review.html")


@routes.get("/run")
def run() -> dict[str, Any]:
    """What holds for the whole review. A recording's `faces` are listed only if each has events of its own."""
    session = _session()
    recordings = session.recordings.values()
    return {
        "videos": session.videos,
        "faces": [sorted(spotted.motions) if spotted.by_face else [] for spotted in recordings],
        "coder": session.coder,
        "categories": CATEGORIES,
        "stimulus_start_s": session.stimulus_start_s,
    }


@routes.get("/<int:place>/items")
def items(place: int) -> dict[str, Any]:
    """The events and answers of the recording at `place`."""
    return {"items": _session().items(_recording(place).video)}


@routes.get("/<int:place>/overview")
def overview(place: int) -> dict[str, Any]:
    """The timeline of the query's `face` in the recording at `place`."""
    spotted = _recording(place)
    return _session().overview(spotted.video, _face(spotted))


@routes.get("/<int:place>/window")
def window(place: int) -> dict[str, Any]:
    """What lies around the query's frames `onset` to `offset`, or its second `at`, in the recording at `place`."""
    spotted = _recording(place)
    replay = _replay(spotted)
    onset = request.args.get("onset", -1, int)
    offset = request.args.get("offset", -1, int)
    at_s = request.args.get("at", math.nan, float)
    if math.isfinite(at_s):
        onset = offset = replay.times.frame_at(at_s)
    if not 0 <= onset <= offset < spotted.frames:
        abort(400, f"frames {onset} to {offset} are not within {spotted.video}")
    return replay.window(onset, offset, request.args.get("regions", ""))


@routes.get("/<int:place>/faces/<int:block>")
def faces(place: int, block: int) -> dict[str, Any]:
    """The face in one `block` of frames of the recording at `place`."""
    spotted = _recording(place)
    replay = _replay(spotted)
    first = block * replay.block_frames
    frames = range(first, min(first + replay.block_frames, spotted.frames))
    return replay.faces(frames) if frames else abort(400, f"frame {first} lies past the end of {spotted.video}")


@routes.get("/<int:place>/stimulus")
def stimulus(place: int) -> Response:
    """The video that was watched during the recording at `place`."""
    path = _session().stimuli.get(_recording(place).video)
    return send_file(path) if path and path.is_file() else abort(404)


@routes.put("/<int:place>/answers")
def put(place: int) -> dict[str, Any]:
    """Store the request's answer for the recording at `place`."""
    spotted = _recording(place)
    answer = Answer.model_validate(request.get_json())
    if answer.offset >= spotted.frames:
        abort(400, f"offset {answer.offset} lies past the end of {spotted.video}")
    answer.action_units = coded_units(answer.action_units)
    return _store(spotted, answer.id, answer)


@routes.delete("/<int:place>/answers/<key>")
def take_back(place: int, key: str) -> dict[str, Any]:
    """Remove the answer with the id `key` from the recording at `place`."""
    return _store(_recording(place), key, None)
