import re

import pytest

import browser as browsers
from harness import PLUMBLINE, wait_for
from harness.server import Server
from harness.support import PATIENCE, with_changes
from services.mail import mailbox  # noqa: F401
from services.web import site, tls  # noqa: F401


@pytest.fixture(scope="module")  # no longer: Playwright keeps an event loop running in this thread
def chromium():
    with browsers.chromium() as started:
        yield started


@pytest.fixture
def expect():
    expect = browsers.playwright().expect
    expect.set_options(timeout=PATIENCE * 500)
    return expect


@pytest.fixture
def new_page(chromium, closing):
    """A tab in a browser of its own. An uncaught error or a breach of policy fails the test."""
    faults = []

    def on_console(message):
        if re.search("Content Security Policy|Trusted", message.text):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:")):
            faults.append(request.url)

    def start():
        context = chromium.new_context(viewport={"width": 1360, "height": 860})
        closing.callback(context.close)
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 500)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", on_console)
        page.on("request", on_request)
        page.faults = faults
        return page

    yield start
    assert not faults


@pytest.fixture
def ui(environment, closing):
    def start(folder, *flags, env=None):
        server = Server([PLUMBLINE, "ui", *flags], folder, with_changes(environment, env))
        closing.callback(server.close)
        server.link = wait_for(lambda: re.search(r"http\S+#token=\S+\n", server.log))[0].strip()
        return server

    return start


@pytest.fixture
def open_page(ui, new_page):
    """The page of `plumbline ui` in a folder, signed in."""

    def start(folder, view="/"):
        page = new_page()
        page.server = ui(folder, "--no-browser")
        page.goto(page.server.link)
        page.get_by_role("navigation", name="Sections").wait_for()
        page.visit = lambda view: page.goto(f"{page.server.url}/#{view}")
        page.visit(view)
        return page

    return start


@pytest.fixture
def watch(cli, built_shop):
    """Saves and runs a check that the demo's negative amount fails. Gives its incident."""

    def start(table, name):
        def call(*words):
            return cli(*words, "--json", cwd=built_shop).json()

        suite = call("create_suite", "--name", table, "--target", f'{{"table": "{table}"}}')["id"]
        rule = ["--expectation-type", "expect_column_values_to_be_between", "--fail-threshold", 1]
        config = ["--config", '{"column": "amount", "min_value": 0}']
        call("create_check", suite, "--name", name, *rule, *config)
        call("trigger_suite_run", suite)
        return call("list_incidents", "--suite-id", suite)["incidents"][0]

    return start
