"""Each MCP Apps view, in a sandboxed frame under the official host bridge."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from harness.node import node_modules
from web.gestures import accessibility_faults, press

pytestmark = pytest.mark.slow
SERVER = "https://plumbline.example.com"


@pytest.fixture(scope="module")
def host_script():
    esbuild = node_modules(ROOT / "web") / ".bin/esbuild"
    env = os.environ | {"NODE_PATH": str(node_modules(ROOT / "web/tools"))}
    command = [esbuild, "--bundle", Path(__file__).with_name("host.js")]
    return subprocess.check_output(command, env=env, text=True)


@pytest.fixture
def show(wire, built_shop, new_page, host_script):
    def start(tool, **arguments):
        server = wire(built_shop, "--public-url", SERVER)
        listed = {entry["name"]: entry for entry in server.request("tools/list")["tools"]}
        uri = listed[tool]["_meta"]["ui"]["resourceUri"]
        (view,) = server.request("resources/read", {"uri": uri})["contents"]
        assert view["mimeType"] == "text/html;profile=mcp-app"
        page = new_page()
        page.expose_function("callTool", lambda params: server.request("tools/call", params))
        page.add_script_tag(content=host_script)
        result = server.request("tools/call", {"name": tool, "arguments": arguments})
        page.evaluate("given => show(...given)", [view["text"], arguments, result])
        return page, page.frames[1]

    return start


def test_lineage(show, expect):
    page, view = show("column_lineage", model="stg_payments", column="amount")
    expect(view.locator(".node-column")).to_have_text(["amount_cents", "amount"])
    expect(view.locator("html")).to_have_css("color-scheme", "dark")
    assert not accessibility_faults(view)
    page.evaluate("bridge.setHostContext({theme: 'light'})")
    expect(view.locator("html")).to_have_css("color-scheme", "light")
    page.wait_for_function("document.querySelector('iframe').height > 260")
    press(view, "Open in plumbline")
    opened = page.wait_for_function("window.opened").json_value()
    assert opened == f"{SERVER}/#/explore/stg_payments?column=amount"
    assert page.evaluate("bridge.teardownResource({})") == {}


def test_timeline(show, expect):
    _, view = show("dbt_tools_get_run_summary")
    expect(view.locator(".bar[title^='orders: success']")).to_be_visible()
    expect(view.locator(".bar.critical").first).to_be_visible()
    assert not accessibility_faults(view)


def test_history(show, watch, expect):
    incident = watch("orders", "Totals")
    _, view = show("get_check_history", **{key: incident[key] for key in ("suite_id", "check_id")})
    expect(view.locator("h1")).to_have_text("Totals")
    expect(view.locator("canvas")).to_be_visible()
    expect(view.locator("figcaption")).to_contain_text("1.25 · fail")
    assert not accessibility_faults(view)


def test_an_error_is_shown_as_one(show, expect):
    _, view = show("column_lineage", model="ordres")
    expect(view.get_by_role("alert")).to_contain_text("orders")
