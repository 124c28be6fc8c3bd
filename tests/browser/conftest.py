import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import CHROMIUM_FLAGS, create_owner

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser, installation):
    """Opens the app as a new visitor. No page may contact anything but the app, and no traceback may be logged."""
    contexts, requested = [], []

    def open_page(path="", **options):
        if installation.server is None:
            installation.start()
        contexts.append(browser.new_context(**{"locale": "en-US", **options}))
        page = contexts[-1].new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.goto(installation.url + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert [url for url in requested if not url.startswith((installation.url, "data:", "blob:"))] == []
    assert "Traceback" not in installation.console


@pytest.fixture
def page(visit):
    opened = visit()
    create_owner(opened)
    expect(opened.get_by_text("What would you like to know?")).to_be_visible()
    return opened
