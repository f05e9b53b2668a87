"""The review page's server: on loopback, under a secret path, and for its own page only."""

import logging
import math
import secrets
import socket
import threading
from typing import Any

from flask import Flask, Response, abort, request, send_file
from pydantic import ValidationError
from werkzeug.serving import BaseWSGIServer, make_server

from torchmes.blendshapes.emotions import CATEGORIES
from torchmes.errors import SettingsError, TorchmesError
from torchmes.review.answers import Answer
from torchmes.review.session import Session

HOST = "127.0.0.1"
_LARGEST_REQUEST_BYTES = 2**14
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(session: Session, root: str) -> Flask:
    """Recordings are addressed by number, so no request ever names a file of the user's."""
    app, loading = Flask(__name__, static_url_path=f"{root}static"), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST_BYTES

    def video_at(place: int) -> str:
        return session.videos[place] if place < len(session.videos) else abort(404)

    @app.before_request
    def own_page_only() -> None:
        # A site whose name resolves to loopback sends its own Host; any other gives itself away in the rest.
        local = request.host.partition(":")[0] in (HOST, "localhost")
        ours = request.origin in (None, f"http://{request.host}")
        if not local or not ours or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403)

    @app.after_request
    def guarded(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(TorchmesError)
    def failed(error: TorchmesError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409

    @app.errorhandler(ValidationError)
    def refused(error: ValidationError) -> tuple[dict[str, str], int]:
        return {"error": " ".join(map(str, (*error.errors()[0]["loc"], error.errors()[0]["msg"])))}, 400

    @app.get(root)
    def page() -> Response:
        return app.send_static_file("review.html")

    @app.get(f"{root}run")
    def run() -> dict[str, Any]:
        return {"videos": session.videos, "categories": CATEGORIES, "stimulus_start_s": session.stimulus_start_s}

    @app.get(f"{root}<int:place>/overview")
    def overview(place: int) -> dict[str, Any]:
        video = video_at(place)
        with loading:
            shown = session.replay(video).overview(session.items(video))
        return shown | session.stretches(video) | {"stimulus": video in session.stimuli}

    @app.get(f"{root}<int:place>/window")
    def window(place: int) -> dict[str, Any]:
        """Around the frames `onset` to `offset`, or around the second `at`. `regions` are those of the event there."""
        video, at_s = video_at(place), request.args.get("at", math.nan, float)
        onset, offset = (request.args.get(name, -1, int) for name in ("onset", "offset"))
        regions = request.args.get("regions", "")
        with loading:
            replay = session.replay(video)
            if math.isfinite(at_s):
                onset = offset = replay.frame_at(at_s)
            if not 0 <= onset <= offset < session.inputs[video]["frames"]:
                abort(400)
            later = session.events[(session.events.video == video) & (session.events.onset >= onset)]
            return replay.window(onset, offset, list(zip(later.onset, later.offset, strict=True)), regions)

    @app.get(f"{root}<int:place>/stimulus")
    def stimulus(place: int) -> Response:
        path = session.stimuli.get(video_at(place))
        return send_file(path) if path and path.is_file() else abort(404)

    @app.put(f"{root}<int:place>/answers")
    def put(place: int) -> Any:
        video, answer = video_at(place), Answer.model_validate(request.get_json())
        if answer.offset >= session.inputs[video]["frames"]:
            return {"error": f"offset {answer.offset} lies past the end of {video}"}, 400
        session.answers.put(video, answer.id, answer)
        return {}

    @app.delete(f"{root}<int:place>/answers/<key>")
    def take_back(place: int, key: str) -> dict[str, Any]:
        session.answers.put(video_at(place), key, None)
        return {}

    return app


def listen(session: Session, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """The server, and the page's address. Its random path keeps out other users of the same machine."""
    root = f"/{secrets.token_urlsafe(16)}/"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        # Bound here, as Werkzeug would exit the process if the port is taken.
        with socket.create_server((HOST, port)) as bound:
            server = make_server(HOST, port, create_app(session, root), threaded=True, fd=bound.fileno())
            return server, f"http://{HOST}:{bound.getsockname()[1]}{root}"
    except OSError as error:
        raise SettingsError(f"port {port} cannot be used ({error.strerror}); try another --port") from error
