import pytest


@pytest.fixture
def visit(browser):
    """Opens a file offline, and fails on any console message or request for another place."""
    context, problems = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    yield lambda path: (page.goto(path.as_uri()), page)[1]
    context.close()
    assert problems == []
