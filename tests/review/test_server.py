"""What the server refuses, and what it says is missing."""

import json
import shutil
import socket

import pytest

from torchmes.errors import SettingsError
from torchmes.review.server import listen
from torchmes.review.session import Session

from tests.review.support import ANSWER, NAME, client, labels, write_log
from tests.support import run


def test_bad_requests(out):
    page = client(out)
    for change in ({"onset": 8}, {"offset": 300}, {"emotion": "=1"}, {"intensity": 6}, {"id": "../x"}, {"kind": ""}):
        assert page.put("/0/answers", json=ANSWER | change).status_code == 400, change
    assert page.put("/0/answers", data=json.dumps(ANSWER), content_type="text/plain").status_code == 415
    assert page.put("/0/answers", json=ANSWER | {"more": "x" * 10**5}).status_code == 413
    for query in ("onset=5&offset=2", "onset=0&offset=300", "at=nan"):
        assert page.get(f"/0/window?{query}").status_code == 400
    assert page.get("/0/faces/3").status_code == 400
    assert "'smile' is not an action unit" in page.put("/0/answers", json=ANSWER | {"action_units": "6 smile"}).text
    for path in (
        "/1/overview",
        "/0/overview?face=2",
        "/0/stimulus",
        "/events.csv",
        "/static/../server.py",
        "/static/%2e%2e/server.py",
    ):
        assert page.get(path).status_code == 404
    for headers in (
        {"Host": "other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert page.get("/run", headers=headers).status_code == 403
        assert page.put("/0/answers", json=ANSWER, headers=headers).status_code == 403
    assert labels(out).empty


def test_only_loopback_and_only_with_the_secret(out):
    server, address = listen(Session(out))
    host = server.socket.getsockname()[0]
    page = server.app.test_client()
    assert host == "127.0.0.1" and page.get(f"{address}run").status_code == 200
    assert page.get("/run").status_code == page.get("/").status_code == 404
    server.server_close()
    with socket.create_server((host, 0)) as taken, pytest.raises(SettingsError, match="--port"):
        listen(Session(out), taken.getsockname()[1])


def test_missing_things_are_named(out, tmp_path):
    assert "is not a folder that `spot`" in run("review", tmp_path).err
    assert "neither a video nor" in run("review", out, "--stimulus", out / "events.csv").err
    shutil.copy(write_log(tmp_path / "longer.csv", seconds=11), tmp_path / f"{NAME}.csv")
    assert "has changed since" in client(out).get("/0/overview").json["error"]
