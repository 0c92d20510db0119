import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.harness.commands import Commands, Done
from tests.harness.waiting import TIMEOUT, eventually

expect.set_options(timeout=TIMEOUT * 1000)


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright is open, its event loop keeps this thread from running another."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "the board's tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, chromium_sandbox=False)


@pytest.fixture
def page(browser):
    """It fails the test on a script's error or a breach of the content security policy."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    context.close()
    assert errors == []


class Processes(Commands):
    """Each command is a process of its own, because Playwright's event loop occupies this one."""

    def __call__(self, command, *arguments, code=0, **options):
        done = self.ns.cluster.relobs(command, *map(str, (*self._flags, *arguments)), check=False, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return Done(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def relobs(ns):
    return Processes(ns)


@pytest.fixture
def board(ns, tmp_path):
    """Starts `relobs board` in the test's namespace, and returns the running command with its `url`."""
    with ExitStack() as stack:

        def start(*flags, user=None):
            running = stack.enter_context((user or Commands(ns)).started(tmp_path / "board", "board", *flags))
            running.url = eventually(lambda: running.output.strip(), "the board's URL")
            return running

        yield start
