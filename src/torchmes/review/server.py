"""The review page's server: on loopback, under a secret path, and for its own page only."""

import logging
import secrets
import socket

from flask import Flask, Response, abort, request
from pydantic import ValidationError
from werkzeug.exceptions import BadRequest
from werkzeug.serving import BaseWSGIServer, make_server

from torchmes.errors import SettingsError, TorchmesError
from torchmes.review.edits import ConflictError
from torchmes.review.routes import routes
from torchmes.review.session import Session

HOST = "127.0.0.1"
_LARGEST_REQUEST_BYTES = 2**14  # an edit takes about 1 kB
_SECRET_BYTES = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NOT_FOUND = "Nothing is here. If the review was restarted, open the new address that `torchmes review` printed."

_Refusal = tuple[dict[str, str], int]


def create_app(session: Session, root: str) -> Flask:
    """The web application.

    Args:
        session: What it serves.
        root: The path under which it does, with a slash at both ends.
    """
    app = Flask(__name__, static_url_path=f"{root}static")
    app.config.update(REVIEW_SESSION=session, MAX_CONTENT_LENGTH=_LARGEST_REQUEST_BYTES)
    app.register_blueprint(routes, url_prefix=root)
    app.before_request(_own_page_only)
    app.after_request(_with_guarding_headers)
    app.register_error_handler(TorchmesError, _failed)
    app.register_error_handler(ValidationError, _invalid)
    app.register_error_handler(BadRequest, _bad_request)
    app.register_error_handler(404, lambda error: Response(_NOT_FOUND, 404, mimetype="text/plain"))
    return app


def listen(session: Session, port: int = 0) -> tuple[BaseWSGIServer, str]:
    """The server, and the page's address. Its random path keeps out other users of the same machine.

    Args:
        session: What it serves.
        port: 0 takes a free one.
    """
    root = f"/{secrets.token_urlsafe(_SECRET_BYTES)}/"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        # Bound here, as Werkzeug would exit the process if the port is taken.
        with socket.create_server((HOST, port)) as bound:
            server = make_server(HOST, port, create_app(session, root), threaded=True, fd=bound.fileno())
            return server, f"http://{HOST}:{bound.getsockname()[1]}{root}"
    except OSError as error:
        raise SettingsError(f"port {port} cannot be used ({error.strerror}); try another --port") from error


def _own_page_only() -> None:
    # A site whose name resolves to loopback sends its own Host; any other gives itself away in the rest.
    is_local = request.host.partition(":")[0] in (HOST, "localhost")
    is_own_origin = request.origin in (None, f"http://{request.host}")
    is_own_site = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    if not (is_local and is_own_origin and is_own_site):
        abort(403)


def _with_guarding_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _failed(error: TorchmesError) -> _Refusal:
    return {"error": str(error)}, 412 if isinstance(error, ConflictError) else 409


def _invalid(error: ValidationError) -> _Refusal:
    first = error.errors()[0]
    words = (*first["loc"], first["msg"])
    return {"error": " ".join(map(str, words))}, 400


def _bad_request(error: BadRequest) -> _Refusal:
    return {"error": error.description}, 400
