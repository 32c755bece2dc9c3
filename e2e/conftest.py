"""Chromium against the real `runwell up`. Any error in the browser's console fails the test."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import free_port

QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic "
    "--no-first-run"
)

expect.set_options(timeout=15_000)  # the machine may be busy with other tests


class Instance:
    def __init__(self, spawn):
        self._spawn = spawn
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self.process = self._spawn(
            *f"up --demo --port {self.port}".split(),
            OUTBOUND_ALLOWED_NETWORKS="127.0.0.0/8",
            LEASE_SECONDS="2",
        )
        self.process.wait_for_output("Runwell is up")

    @property
    def sign_in_link(self):
        return re.search(r"http\S+/welcome/\S+", self.process.wait_for_output("/welcome/"))[0]


@pytest.fixture
def instance(spawn):
    started = Instance(spawn)
    started.start()
    return started


# Not for the whole session: Playwright's event loop would stay running under other tests.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET.split()
        )


@pytest.fixture
def tolerated():
    """Patterns for the errors that a test provokes, such as a request that is refused."""
    return []


@pytest.fixture
def page(browser, instance, tolerated):
    """Signed in by the printed link."""
    errors = []
    size = {"width": 1440, "height": 900}
    with browser.new_context(base_url=instance.url, viewport=size) as context:
        context.on("console", lambda said: said.type == "error" and errors.append(said.text))
        context.on("weberror", lambda raised: errors.append(str(raised.error)))
        opened = context.new_page()
        opened.goto(instance.sign_in_link)
        yield opened
    assert [text for text in errors if not any(re.search(p, text) for p in tolerated)] == []


@pytest.fixture
def write_workflow(page):
    """Creates the workflow `flow`, and types its source into the editor."""

    def write(source):
        page.get_by_role("link", name="New workflow").click()
        page.get_by_label("Name", exact=True).fill("Flow")
        page.get_by_role("button", name="Create draft").click()
        expect(page.locator(".node").first).to_be_visible()
        page.get_by_role("button", name="Source").click()
        page.get_by_label("Source").fill(source)

    return write
