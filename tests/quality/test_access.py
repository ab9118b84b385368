"""Every operation as every kind of caller, on real objects, against access_matrix.txt."""

import itertools
import json
import shutil
from functools import cached_property
from pathlib import Path

import pytest

import declarations
from harness import PLUMBLINE, write_files
from harness.server import Server
from quality.workbench import (
    ENDLESS,
    LOCAL,
    NOBODY,
    ORDERS,
    Suite,
    check,
    in_store,
    not_null,
    query,
)

MATRIX = Path(__file__).with_name("access_matrix.txt")
TOOLS = {entry.name: entry for entry in declarations.entries() if entry.kind == "tool"}
FLAGS = ["--toolsets", ",".join(declarations.toolsets())]
# Caller: role, share of the suite, and the key's scopes if they are not the usual ones.
CALLERS = {
    "viewer": ("viewer", None, None),
    "viewer+view": ("viewer", "view", None),
    "demoted": ("viewer", "edit", None),
    "member": ("member", None, None),
    "member+view": ("member", "view", None),
    "member+edit": ("member", "edit", None),
    "owner": ("member", None, None),
    "admin": ("admin", None, None),
    "read-key": ("admin", None, ["read"]),
    "dbt-key": ("member", None, ["dbt", "query"]),
}
REFUSALS = {
    "workspace_role_required": "role",
    "scope_required": "scope",
    "suite_forbidden": "level",
}
serial = itertools.count()


class As:
    def __init__(self, server, key):
        self.server, self.key = server, key

    def call(self, operation, /, **arguments):
        return self.server.call(operation, self.key, **arguments)

    def refusal(self, operation, /, **arguments):
        response = self.server.post(operation, self.key, **arguments)
        assert response.status_code != 200, response.text
        return response.json()["error"]["code"]


class Team:
    def __init__(self, server, admin_key, folder):
        write_files(folder, {"drop/orders.csv": ORDERS})
        self.server, self.root, self.folder = server, As(server, admin_key), folder
        self.callers = {
            name: self.hire(name, role, scopes) for name, (role, _, scopes) in CALLERS.items()
        }
        self.drop = self.connection()

    def hire(self, name, role, scopes=None):
        made = self.root.call("create_key", email=f"{name}@example.com", role=role, scopes=scopes)
        return As(self.server, made["key"])

    def connection(self):
        config = {"root": str(self.folder / "drop")}
        fields = {"name": f"drop {next(serial)}", "type": "file", "env": "dev", "config": config}
        return self.root.call("create_connection", **fields)["id"]


class Objects:
    """Real things to operate on, each made when it is first asked for."""

    def __init__(self, team):
        self.team, self.owner = team, team.callers["owner"]

    @cached_property
    def suite(self):
        suite = Suite(
            self.owner, [not_null("email")], {"path": "orders.csv"}, connection=self.team.drop
        )
        self.team.root.call("set_role", email="demoted@example.com", role="member")
        for name, (_, share, _) in CALLERS.items():
            if share:
                suite.call("share_suite", email=f"{name}@example.com", permission=share)
        self.team.root.call("set_role", email="demoted@example.com", role="viewer")
        return suite

    @cached_property
    def incident(self):
        self.suite.run()
        return self.suite.incidents()[0]

    def stranger(self, share=None):
        email = f"stranger{next(serial)}@example.com"
        self.team.root.call("set_role", email=email, role="member")
        if share:
            self.suite.call("share_suite", email=email, permission=share)
        return email

    def endless_run(self):
        self.suite.call("create_check", **query(ENDLESS))
        return self.suite.start()

    def comparison(self):
        definition = check("comparison:records", source={"path": "orders.csv"}, keys=["order_id"])
        return self.suite.call("create_check", **definition, source_connection_id=self.team.drop)[
            "id"
        ]

    def arguments(self, operation):
        binding = {"provider": "dbt", "env": "dev", "pipeline_or_dag_id": f"job {next(serial)}"}
        makers = {
            "suite_id": lambda: self.suite.id,
            "check_id": lambda: self.suite.check_ids[0],
            "run_id": lambda: self.incident and self.suite.call("list_runs")["runs"][0]["id"],
            "incident_id": lambda: self.incident["id"],
            "asset_id": lambda: self.suite.call("get_suite")["asset_id"],
            "schedule_id": lambda: self.suite.call("create_schedule", cron="0 0 29 2 *")["id"],
            "binding_id": lambda: self.suite.call("create_trigger_binding", **binding)["id"],
            "connection_id": self.team.connection,
            "source_connection_id": self.team.connection,
            "key_id": lambda: self.owner.call("create_key")["id"],
            "email": self.stranger,
        } | {
            "cancel_run": {"run_id": self.endless_run},
            "get_comparison_report": {"check_id": self.comparison},
            "set_comparison_source": {"check_id": self.comparison},
            "unshare_suite": {"email": lambda: self.stranger("view")},
        }.get(operation, {})
        values = binding | {
            "name": f"name {next(serial)}",
            "expectation_type": "monitor:schema_drift",
            "type": "file",
            "config": {"root": str(self.team.folder / "drop")},
            "target": {"path": "orders.csv"}
            if TOOLS[operation].toolset == "admin"
            else str(self.team.folder / "target"),
            "cron": "0 0 29 2 *",
            "model": "orders",
            "checks": [],
            "pii_columns": [],
            "columns": ["amount"],
            "version_no": 1,
            "enabled": True,
            "required": True,
            "permission": "view",
        }
        schema = TOOLS[operation].body["inputSchema"]
        properties = schema["properties"]
        names = {*schema.get("required", []), *({"suite_id"} & set(properties))}
        arguments = {
            name: makers[name]()
            if name in makers
            else values.get(name, properties[name].get("enum", ["nothing"])[0])
            for name in sorted(names)
        }
        if operation == "quality_check":
            arguments |= {"table": "orders.csv", "connection_id": self.team.drop}
        return arguments


def outcome(operation, response):
    if response.status_code == 200:
        return "ok"
    code = response.json()["error"]["code"]
    if code in REFUSALS:
        return REFUSALS[code]
    if TOOLS[operation].toolset in ("quality", "admin") and operation not in NEED_MORE:
        assert response.status_code == 404, f"{operation}: {response.text}"
        return "hidden"
    assert response.status_code not in (401, 403, 500), f"{operation}: {response.text}"
    return "ok"


# Like the dbt, query and artifacts tools, these pass their gate and then miss dbt or a channel.
NEED_MORE = {"send_test_alert", "model_health", "get_failing_rows"}


def sweep(team, operation, callers):
    """The outcome for each caller. What one of them has changed, the next does not meet."""
    is_read = TOOLS[operation].body["annotations"]["readOnlyHint"]
    arguments = None
    for caller in callers:
        if arguments is None:
            arguments = Objects(team).arguments(operation)
        response = team.server.post(operation, team.callers[caller].key, **arguments)
        found = outcome(operation, response)
        if found == "hidden":
            assert_like_absent(team, caller, operation, arguments, response)
        if found == "ok" and not is_read:
            arguments = None
        yield found
    if arguments and operation == "cancel_run":
        team.root.call(operation, **arguments)


def assert_like_absent(team, caller, operation, arguments, hidden):
    name = TOOLS[operation].body["gate"].get("arg", "key_id")
    absent = team.server.post(operation, team.callers[caller].key, **arguments | {name: NOBODY})
    assert absent.status_code == hidden.status_code
    assert absent.text == hidden.text.replace(arguments[name], NOBODY)


def committed():
    header, *rows = [line.split() for line in MATRIX.read_text().splitlines() if line[0] != "#"]
    assert header[1:] == list(CALLERS)
    return {name: outcomes for name, *outcomes in rows}


@pytest.fixture
def no_dbt(tmp_path):
    write_files(tmp_path, {"dbt": "#!/bin/sh\nexit 2\n"})
    (tmp_path / "dbt").chmod(0o755)
    return {"DBT_PATH": str(tmp_path / "dbt"), "PLUMBLINE_RATE_LIMIT": "off"}


@pytest.fixture
def team(serve, new_key, shop, no_dbt):
    key = new_key("admin", email="root@example.com")
    return Team(serve(shop, *FLAGS, env=no_dbt), key, shop)


def test_every_operation_as_every_caller(team, tmp_path):
    found = {operation: list(sweep(team, operation, CALLERS)) for operation in TOOLS}
    assert {team.server.post(operation).status_code for operation in TOOLS} == {401}
    comments = [line for line in MATRIX.read_text().splitlines() if line[0] == "#"]
    lines = [
        f"{name:32}"
        + "".join(f"{cell:{max(len(c), 6) + 1}}" for c, cell in zip(CALLERS, row, strict=True))
        for name, row in ({"operation": list(CALLERS)} | found).items()
    ]
    proposal = tmp_path / MATRIX.name
    proposal.write_text("".join(f"{line.rstrip()}\n" for line in comments + lines))
    assert found == committed(), f"If this is meant, review {proposal} and commit it."


def test_the_matrix_notices_the_loss_of_any_gate(
    closing, environment, new_key, shop, no_dbt, tmp_path
):
    """The declarations are text in the program, so a copy of it can be made without its gates."""
    program = tmp_path / "bin/plumbline"
    program.parent.mkdir()
    program.write_bytes(PLUMBLINE.read_bytes().replace(b'"gate":{', b'"gone":{'))
    shutil.copymode(PLUMBLINE, program)
    (tmp_path / "lib").symlink_to(PLUMBLINE.parent.parent / "lib")
    key = new_key("admin", email="root@example.com")
    server = Server(
        [program, "serve", "--listen", "127.0.0.1:0", *FLAGS], shop, environment | no_dbt
    )
    closing.callback(server.close)
    team = Team(server, key, shop)
    for operation, row in committed().items():
        refused = {caller: cell for caller, cell in zip(CALLERS, row, strict=True) if cell != "ok"}
        outcomes = zip(sweep(team, operation, refused), refused.values(), strict=True)
        assert any(now != before for now, before in outcomes), operation


def test_the_48_tools_are_25_reads_18_changes_and_5_probes(client):
    tools = client.tools()
    hints = [
        tools[name]["annotations"]
        for name, entry in TOOLS.items()
        if entry.toolset == "quality" and name not in ("quality_check", "model_health")
    ]
    kinds = [
        (h["openWorldHint"] and "probe") or "read" if h["readOnlyHint"] else "change" for h in hints
    ]
    assert [kinds.count(kind) for kind in ("read", "change", "probe")] == [25, 18, 5]


def test_mcp_offers_nothing_that_needs_an_admin(client, team, connect_http):
    owner = list(CALLERS).index("owner")
    offered = {*client.tools(), *connect_http(team.server, team.root.key).tools()}
    assert not any(TOOLS[name].toolset == "admin" for name in offered)
    assert "role" not in {committed()[name][owner] for name in offered}


def test_lists_and_scores_hold_only_visible_suites(team):
    things = Objects(team)
    asset_id = things.incident["asset_id"]
    for operation in ("update_schedule", "update_trigger_binding"):
        things.arguments(operation)
    lists = ["list_suites", "list_runs", "list_incidents", "get_suite_performance"]
    for name, seen in {"member": 0, "viewer": 0, "viewer+view": 1, "owner": 1, "admin": 1}.items():
        caller = team.callers[name]
        for operation in [*lists, "list_schedules", "list_trigger_bindings"]:
            assert caller.call(operation)["total"] == seen
        assert len(caller.call("list_runs", status="succeeded")["runs"]) == seen
        health = caller.call("get_health_score")
        assert health["total_runs"] == health["active_connections"] == seen
        assert sum(day["succeeded"] for day in health["trend"]) == seen
        assert caller.call("get_dashboard")["current"]["total_runs"] == seen
        asset = caller.call("get_asset", asset_id=asset_id)
        assert (len(asset["suites"]), asset["restricted_suite_count"]) == (seen, 1 - seen)
        assert asset["summary"]["worst_severity"] == "fail"


def test_a_key_ends_at_once_and_cannot_widen_itself(team, environment):
    member, root = team.callers["member"], team.root
    assert member.refusal("create_key", email="owner@example.com") == "workspace_role_required"
    assert member.refusal("create_key", scopes=["query"]) == "scope_required"
    assert member.refusal("create_key", role="admin") == "conflict"
    revoked, expired = (member.call("create_key", scopes=["read"]) for _ in range(2))
    assert As(team.server, revoked["key"]).call("get_profile")["scopes"] == ["read"]
    member.call("revoke_key", key_id=revoked["id"])
    in_store(environment, "UPDATE api_key SET expires_at = created_at WHERE id = ?", expired["id"])
    for key in (revoked["key"], expired["key"], member.key[:-1]):
        assert As(team.server, key).refusal("list_suites") == "invalid_api_key"
    assert {key["email"] for key in member.call("list_keys")["keys"]} == {"member@example.com"}
    for path in Path(environment["PLUMBLINE_HOME"]).glob("store.db*"):
        assert member.key.encode() not in path.read_bytes()

    root.call("set_role", email="MEMBER@example.com", role="viewer")
    assert member.refusal("create_suite", name="a") == "workspace_role_required"
    root.call("delete_user", email="member@example.com")
    assert member.refusal("list_suites") == "invalid_api_key"
    event = root.call("list_audit_events", action="api_key.revoke")["events"][0]
    assert (event["actor_kind"], event["actor_label"]) == ("pat", "member@example.com")


def test_shares_and_roles_that_are_refused(team):
    suite, root = Objects(team).suite, team.root
    for name, permission in [("owner", "view"), ("viewer", "edit"), ("root", "view")]:
        share = {"suite_id": suite.id, "email": f"{name}@example.com", "permission": permission}
        assert root.refusal("share_suite", **share) == "share_invalid"
    root.call("set_role", email="owner@example.com", role="viewer")
    assert suite.call("get_suite")["my_permission"] == "view"
    for name in ("admin", "read-key"):
        root.call("set_role", email=f"{name}@example.com", role="member")
    assert root.refusal("set_role", email="root@example.com", role="member") == "last_admin"
    assert root.refusal("delete_user", email="root@example.com") == "last_admin"


def test_a_remote_caller_names_no_file_outside_a_root(team, cli, orders, environment):
    root, outside = team.root, {"path": str(orders)}
    suite = cli("create_suite", "--name", "a", "--target", json.dumps(outside), "--json").json()[
        "id"
    ]
    compare = check("comparison:records", source=outside, keys=["order_id"])
    beside = check("expect_table_row_count_to_equal_other_table", other_table_name="other")
    for operation, arguments in [
        ("create_suite", {"name": "b", "target": outside}),
        (
            "update_suite",
            {"suite_id": suite, "target": {"pattern": ".*", "prefix": str(orders.parent)}},
        ),
        ("preview_target", {"suite_id": suite, "target": outside}),
        ("list_columns", {"suite_id": suite, **outside}),
        ("create_check", {"suite_id": suite, **compare, "source_connection_id": LOCAL}),
        ("create_check", {"suite_id": suite, **beside}),
        ("quality_check", {"table": str(orders)}),
    ]:
        assert team.server.post(operation, root.key, **arguments).status_code == 403, operation
    fields = {"name": "b", "env": "dev"}
    home = {"type": "file", "config": {"root": environment["HOME"]}}
    assert root.refusal("create_connection", **fields, **home) == "connection_config_invalid"
    database = {"type": "postgres", "config": {"host": "127.0.0.1", "user": "a"}}
    assert (
        root.refusal("create_connection", **fields, **database, secret_variable="HOME") == "refused"
    )
