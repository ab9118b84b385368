from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from harness import wait_for

pytestmark = pytest.mark.slow
YEARLY = "0 0 1 1 *"  # so that only the test makes it due


def test_create_pause_change_and_delete(team):
    suite, client = team.suite(), team.client
    reply = client.reply(
        "create_schedule", suite_id=suite.id, cron="30 6 * * mon", timezone="Asia/Tokyo"
    )
    made = reply.structured
    at = datetime.fromisoformat(made["next_run_at"])
    assert at.astimezone(ZoneInfo("Asia/Tokyo")).strftime("%a %T") == "Mon 06:30:00"
    assert 0 < (at - datetime.now(timezone.utc)).total_seconds() <= 7 * 86400
    assert "only while `plumbline serve` runs" in made.pop("notes")[0]

    paused = client.call("update_schedule", schedule_id=made["id"], enabled=False)
    assert paused == made | {"enabled": False, "next_run_at": None}
    changed = client.call("update_schedule", schedule_id=made["id"], cron=YEARLY, timezone="UTC")
    assert (changed["enabled"], changed["next_run_at"]) == (False, None)
    assert client.call("list_schedules", enabled=True)["result"] == []
    resumed = client.call("update_schedule", schedule_id=made["id"], enabled=True)
    del resumed["notes"]
    assert resumed["next_run_at"][4:] == "-01-01T00:00:00.000000+00:00"
    assert client.call("list_schedules", suite_id=suite.id)["result"] == [resumed]

    assert client.call("delete_schedule", schedule_id=made["id"])["cron"] == YEARLY
    assert "schedule_not_found" in client.error("delete_schedule", schedule_id=made["id"])


def test_mistakes_are_named_and_change_nothing(team):
    suite, client = team.suite(), team.client
    error = client.error("create_schedule", suite_id=suite.id, cron="0 25 * * *", enabled=False)
    assert "invalid_cron" in error and '"25" in the cron line is no hour' in error
    made = client.call("create_schedule", suite_id=suite.id, cron=YEARLY)
    error = client.error("update_schedule", schedule_id=made["id"], timezone="Europe/Pairs")
    assert "invalid_timezone" in error and "Europe/Paris" in error
    del made["notes"]
    assert client.call("list_schedules")["result"] == [made]


def test_quality_check_saves_a_schedule(team):
    check = {"expectation_type": "expect_column_to_exist", "config": {"column": "a"}}
    asked = {"table": str(team.suite().file), "checks": [check], "save": True}
    assert "invalid_cron" in team.client.error("quality_check", **asked, schedule="daily")
    assert team.client.call("list_suites")["total"] == 1
    team.client.call("quality_check", **asked, schedule=YEARLY)
    assert [s["cron"] for s in team.client.call("list_schedules")["result"]] == [YEARLY]


def test_missed_slots_make_one_late_run(team):
    suite = team.suite()
    made = team.client.call("create_schedule", suite_id=suite.id, cron=YEARLY)
    team.client.call("create_schedule", suite_id=team.suite().id, cron=YEARLY, enabled=False)
    team.make_schedules_due()
    team.serve()
    [run] = wait_for(lambda: team.runs(status="succeeded"))
    assert run["triggered_by"] == f"schedule:{made['id']}" and len(team.runs()) == 1
    reply = team.client.reply("list_schedules", suite_id=suite.id)
    [fired] = reply.structured["result"]
    assert fired["last_run_at"] and fired["next_run_at"] == made["next_run_at"]
    assert len(reply.texts) == 1  # no note that a server is missing


def test_a_firing_that_starts_no_run_says_why(team):
    busy, empty, broken = team.suite(), team.suite(target=False), team.suite()
    for suite in (busy, busy, empty, broken):
        team.client.call("create_schedule", suite_id=suite.id, cron=YEARLY)
    team.sql("UPDATE schedule SET timezone = 'Gone/Zone' WHERE suite_id = ?", broken.id)
    team.make_schedules_due()
    team.serve()
    wait_for(lambda: not team.sql("SELECT 1 FROM schedule WHERE last_run_at IS NULL"))
    disabled, untargeted, *pair = team.client.call("list_schedules")["result"]
    assert not disabled["enabled"] and "Gone/Zone" in disabled["last_skip_reason"]
    assert untargeted["enabled"] and "target" in untargeted["last_skip_reason"]
    [skipped] = [schedule for schedule in pair if schedule["skipped_count"]]
    [run] = team.runs()
    assert f"{run['id']} of the suite had not finished" in skipped["last_skip_reason"]


def test_two_servers_and_kill_9_fire_each_schedule_once(team):
    count = 20
    for _ in range(count):
        team.client.call("create_schedule", suite_id=team.suite().id, cron=YEARLY)
    servers = [team.serve(), team.serve()]
    team.make_schedules_due()
    wait_for(lambda: team.sql("SELECT 1 FROM run"))
    for server in servers:
        server.kill()
    team.serve()
    wait_for(lambda: not team.sql("SELECT 1 FROM schedule WHERE last_run_at IS NULL"))
    wait_for(lambda: not team.runs(status="queued") + team.runs(status="running"))
    triggers = [run["triggered_by"] for run in team.runs()]
    assert len(triggers) == len(set(triggers)) == count
