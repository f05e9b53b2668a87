import threading

import pytest

from torchmes.io.tables import write_table
from torchmes.review.server import listen
from torchmes.review.session import Session

from tests.review.support import NAME, press, spot, write_log
from tests.support import made_up_events, run


@pytest.fixture
def out(tmp_path):
    """A log's run, with three events."""
    return spot(tmp_path / "out", write_log(tmp_path / f"{NAME}.csv"))


@pytest.fixture
def spotted_clip(clip, store, tmp_path):
    assert run("spot", clip, "--store", store, "--workers", 0, "--no-report", "--out", tmp_path).status == 0
    return tmp_path


@pytest.fixture
def overlapping(spotted_clip):
    """A video's run with made-up events, of which two share their frames: a smile and a brow raise."""
    events = made_up_events().with_subjects({"clip": "007"})
    for name, table in (("events", events.table), ("unusable", events.unusable), ("speech", events.speech)):
        write_table(spotted_clip / f"{name}.csv", table)
    return spotted_clip


@pytest.fixture
def opened(browser):
    """Serves a run and opens its page. The page must raise nothing, and load nothing from elsewhere."""
    servers, pages, errors = [], [], []

    def open_page(out, port=0, **options):
        server, address = listen(Session(out, **options), port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        page = browser.new_page()
        pages.append(page)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or errors.append(request.url))
        page.goto(address)
        press(page)
        return page, server

    yield open_page
    for page in pages:
        page.close()
    for server in servers:
        server.shutdown()
    assert not errors
