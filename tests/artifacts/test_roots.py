"""The active root, the cache and polling."""

import json
import os
import shutil
import time

import pytest

from artifacts.samples import ids, models, write_root
from harness import wait_for, write_files

UPDATED = "notifications/resources/updated"


@pytest.fixture
def roots(tmp_path):
    for name in "abcd":
        write_root(tmp_path / name, models(name))
    return tmp_path


def names(client, **arguments):
    found = client.call("dbt_tools_search_resources", **arguments)["results"]
    return [item["name"] for item in found]


def bind(client, *targets):
    return [client.call("dbt_tools_set_target", target=target) for target in targets][-1]


def cached(status):
    return [entry["target"] for entry in status.get("cachedTargets", [])]


def test_without_a_root_the_error_says_how_to_set_one(connect, tmp_path):
    client = connect(tmp_path, env={"DBT_TARGET": "dev", "DBT_TOOLS_DBT_TARGET": " "})
    empty = dict.fromkeys(["target", "selectedRunId", "versionToken", "loadedAtMs"])
    empty |= {"stale": False, "runs": [], "cachePolicy": {"maxTargets": 3, "ttlMs": 0}}
    assert client.call("dbt_tools_status") == client.call("dbt_tools_refresh") == empty
    body = json.loads(client.error("dbt_tools_get_run_summary"))
    assert body["error"] == "dbt artifact target is not configured."
    assert "dbt_tools_set_target" in body["hint"] and "DBT_TOOLS_DBT_TARGET" in body["hint"]
    assert "Invalid tool input: " in client.error("dbt_tools_set_target", target="  ")


def test_the_first_root_is_the_projects_until_it_is_unset(wire, tmp_path):
    write_files(tmp_path, {"dbt_project.yml": "name: [shop\n"})
    client = wire(tmp_path)
    assert "dbt_project.yml" in client.error("dbt_tools_search_resources")
    write_files(tmp_path, {"dbt_project.yml": "name: shop\nprofile: shop\ntarget-path: out\n"})
    status = client.call("dbt_tools_status")
    assert (status["target"], status["loadedAtMs"]) == (str(tmp_path / "out"), None)
    assert "dbt parse" in client.error("dbt_tools_refresh")
    write_root(tmp_path / "out", models("a"))
    assert names(client) == ["a"]
    assert cached(client.call("dbt_tools_unset_target")) == [str(tmp_path / "out")]
    assert "not configured" in client.error("dbt_tools_search_resources")


def test_a_flag_beats_its_variable(wire, roots):
    env = {"DBT_TOOLS_DBT_TARGET": "a", "DBT_TOOLS_TARGET_DIR": "c", "DBT_TOOLS_CACHE_TTL_MS": "7"}
    assert names(wire(roots, env=env)) == ["a"]
    assert names(wire(roots, env=env | {"DBT_TOOLS_DBT_TARGET": None})) == ["c"]
    client = wire(roots, "--dbt-target", "b", env=env | {"DBT_TOOLS_DEBUG": "1"})
    assert names(client) == ["b"] and "files parsed" in client.stderr
    assert client.call("dbt_tools_status")["cachePolicy"]["ttlMs"] == 7


def test_a_local_root_is_reloaded_even_if_its_size_and_time_stay(wire, roots):
    client = wire(roots, "--dbt-target", "a")
    assert names(client) == ["a"]
    path = roots / "a/manifest.json"
    before = path.stat()
    os.replace(roots / "b/manifest.json", path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names(client) == ["b"]


def test_the_least_recently_bound_root_is_evicted(wire, roots):
    client = wire(roots)
    first = bind(client, " a ")
    assert first["target"] == "a" and "fromCache" not in first
    again = bind(client, "b", "c", "a")
    assert again["fromCache"] and again["loadedAtMs"] == first["loadedAtMs"]
    assert cached(again) == ["b", "c"]
    assert cached(bind(client, "d")) == ["c", "a"]
    assert "fromCache" not in bind(client, "b")


def test_a_cached_root_is_checked_again(wire, roots):
    client = wire(roots)
    bind(client, "a", "b")
    write_root(roots / "a", models("changed"))
    assert "fromCache" not in bind(client, "a") and names(client) == ["changed"]
    shutil.rmtree(roots / "b")
    status = bind(client, "b")
    assert status["fromCache"] and status["stale"] and "No such file" in status["lastRefreshError"]
    assert names(client) == ["b"]


def test_a_failed_miss_keeps_the_previous_root(wire, roots):
    client = wire(roots)
    before = bind(client, "a")
    client.error("dbt_tools_set_target", target="nowhere")
    assert client.call("dbt_tools_status") == before


@pytest.mark.parametrize("flags", [("--max-cached-targets", "0"), ("--cache-ttl-ms", "1")])
def test_no_cache_and_an_idle_cache_keep_only_the_active_root(wire, roots, flags):
    client = wire(roots, *flags)
    for target in "abaa":
        status = bind(client, target)
        assert "fromCache" not in status and not cached(status)
        time.sleep(0.005)
        assert names(client) == [target]


def test_clearing_keeps_the_target_and_is_stale_until_the_next_load(wire, roots):
    client = wire(roots)
    bind(client, "a", "b")
    status = client.call("dbt_tools_clear_cached_targets")
    assert (status["target"], status["stale"], status["runs"]) == ("b", True, [])
    assert not cached(status) and names(client) == ["b"]
    assert not client.call("dbt_tools_status")["stale"]


def test_a_target_argument_leaves_the_active_root_alone(wire, roots):
    client = wire(roots / "a", "--dbt-target", ".")
    assert names(client, target="../b") == ["b"] and names(client) == ["a"]
    assert client.call("dbt_tools_status")["target"] == "."


def test_polling_reloads_and_tells_subscribers_but_never_starts_a_load(wire, roots):
    client = wire(roots, "--dbt-target", "a", "--poll-interval-ms", "10")
    client.call("dbt_tools_status")
    time.sleep(0.1)
    assert client.call("dbt_tools_status")["loadedAtMs"] is None
    before = client.call("dbt_tools_refresh")["versionToken"]
    client.request("resources/subscribe", {"uri": "dbt-tools://runs/current/summary"})
    os.replace(roots / "b/manifest.json", roots / "a/manifest.json")
    wait_for(lambda: client.call("dbt_tools_status")["versionToken"] != before)
    assert client.notification(UPDATED)["uri"] == "dbt-tools://runs/current/summary"


def test_progress_rises_to_its_total(wire, roots):
    client = wire(roots)
    call = {"name": "dbt_tools_set_target", "arguments": {"target": "a"}}
    client.request("tools/call", call | {"_meta": {"progressToken": 1}})
    steps = [n["params"] for n in client.notifications if n["method"] == "notifications/progress"]
    done = [step["progress"] for step in steps]
    assert done == sorted(set(done)) and done[-1] == steps[-1]["total"] == 100


def test_calls_at_once_each_read_one_whole_snapshot(wire, roots):
    client = wire(roots, "--dbt-target", "a", "--max-cached-targets", "1")
    calls = [("set_target", {"target": name}) for name in "abc"]
    calls += [("search_resources", {}), ("clear_cached_targets", {}), ("refresh", {})]
    calls += [("search_resources", {"target": "d", "query": "modle"})]
    sent = [
        (client.send("tools/call", {"name": f"dbt_tools_{tool}", "arguments": arguments}), tool)
        for tool, arguments in calls * 8
    ]
    for request, tool in sent:
        reply = client.reply_to(request)
        if tool == "search_resources":
            assert len(ids(reply["structuredContent"]["results"])) == 1
        else:
            assert not reply["isError"] or "a later call" in reply["content"][0]["text"]
    assert names(client) == [client.call("dbt_tools_status")["target"]]
