"""The server as a web server: REST, its guards, and rude clients."""

import contextlib
import random
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest

import declarations
from harness import wait_for, write_files


def open_socket(server):
    return socket.create_connection(("127.0.0.1", int(server.url.rsplit(":", 1)[1])), timeout=60)


def bytes_in_transit(server):
    port = f":{int(server.url.rsplit(':', 1)[1]):04X}"
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    queues = [row[4] for row in sockets if row[1].endswith(port) or row[2].endswith(port)]
    return sum(int(size, 16) for queue in queues for size in queue.split(":"))


def test_it_will_not_start_if_nobody_could_sign_in(cli):
    for env in (
        {},
        {"AUTH_DEV_BYPASS": "true"},
        {"AUTH_DEV_BYPASS": "true", "ENVIRONMENT": "prod"},
    ):
        done = cli("serve", "--listen", "127.0.0.1:0", env=env)
        assert done.returncode == 1
        assert "plumbline create_key" in done.stderr


def test_a_taken_or_malformed_address_is_named(key, serve, cli):
    address = serve().url.removeprefix("http://")
    assert "Address already in use" in cli("serve", "--listen", address).stderr
    assert "HOST:PORT" in cli("serve", "--listen", "8383").stderr


def test_rest_answers_as_the_registry_says(key, serve, shop):
    server = serve(shop)
    assert server.call("discovery_list_models", key, filter="stg_")["total"] == 3
    wrong = server.post("discovery_list_models", key, filtre="stg_")
    assert (wrong.status_code, wrong.json()["error"]["hint"]) == (422, "Did you mean filter?")
    assert server.post("discovery_model_details", key, model_name="nope").status_code == 404
    assert server.post("dbt_run", key).json()["error"]["code"] == "unknown_tool"
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    assert server.http.post("/api/v1/list_suites", content="[", headers=headers).status_code == 400
    assert server.http.get("/api/v1/list_suites", headers=headers).status_code == 405


def test_openapi_describes_every_operation(key, serve, shop):
    toolsets = ",".join(declarations.toolsets())
    paths = serve(shop, "--toolsets", toolsets).http.get("/api/v1/openapi.json").json()["paths"]
    for entry in declarations.entries():
        if entry.kind == "tool":
            content = paths[f"/api/v1/{entry.name}"]["post"]["requestBody"]["content"]
            jsonschema.Draft202012Validator.check_schema(content["application/json"]["schema"])


def test_foreign_hosts_and_origins_are_refused(key, serve):
    env = {"PLUMBLINE_ALLOWED_ORIGINS": "https://app.example.com"}
    server = serve("/", "--public-url", "https://dq.example.com", env=env)

    def status(**headers):
        headers["Authorization"] = f"Bearer {key}"
        return server.http.post("/api/v1/list_suites", headers=headers).status_code

    for host in ("evil.example.com", "localhost.evil.example.com", "localhost:80@evil.example.com"):
        assert status(Host=host) == 403
    for origin in ("https://evil.example.com", "null", "http://127.0.0.1:1"):
        assert status(Origin=origin) == 403
    assert status(Host="DQ.example.com", Origin="https://dq.example.com") == 200
    assert status(Origin="https://app.example.com") == 200
    preflight = server.http.options("/mcp", headers={"Origin": "https://app.example.com"})
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://app.example.com"
    assert "Access-Control-Allow-Credentials" not in preflight.headers
    assert server.http.get("/healthz", headers={"Host": "pod"}).json() == {"status": "ok"}


def test_rate_limits(key, new_key, serve):
    server = serve(env={"PLUMBLINE_RATE_LIMIT": None})
    statuses = [server.post("nope", key).status_code for _ in range(301)]
    assert statuses == [404] * 300 + [429]
    refusal = server.post("list_suites", key)
    assert refusal.json()["error"]["detail"]["retry_after_seconds"] == int(
        refusal.headers["Retry-After"]
    )
    assert server.post("list_suites", new_key("viewer")).status_code == 200
    assert server.http.get("/healthz").status_code == 200


@pytest.mark.parametrize(("proxies", "last_status"), [(None, 429), (1, 404)])
def test_x_forwarded_for_counts_only_behind_a_trusted_proxy(key, serve, proxies, last_status):
    server = serve(env={"PLUMBLINE_RATE_LIMIT": None, "PLUMBLINE_TRUSTED_PROXIES": proxies})
    for number in range(11):
        headers = {"X-Forwarded-For": f"127.0.0.1, 127.0.{number}.1"}
        status = server.http.post("/api/v1/auth/code", headers=headers).status_code
    assert status == last_status


def test_huge_bodies_are_refused_however_they_come(key, serve):
    server = serve()
    with open_socket(server) as client:
        client.sendall(
            b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n"
        )
        assert client.recv(100).startswith(b"HTTP/1.1 413")
    assert server.http.post("/mcp", content=iter([b" " * (1 << 20)] * 5)).status_code == 413
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    just_under = iter([b" " * ((4 << 20) - 2), b"{}"])
    assert (
        server.http.post("/api/v1/list_suites", content=just_under, headers=headers).status_code
        == 200
    )


def test_stalled_uploads_keep_nobody_out(key, serve, closing):
    server = serve()
    head = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4194304\r\n\r\n"
    for _ in range(64):  # all but 19 KB of the room for bodies
        closing.enter_context(open_socket(server)).sendall(head + b" " * 4_194_000)
    wait_for(lambda: not bytes_in_transit(server))
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    reply = server.http.post("/api/v1/list_suites", content="{}" + " " * 30000, headers=headers)
    assert reply.status_code == 200


def test_under_nohup_a_closed_terminal_stops_nothing(key, serve):
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        server = serve()
    finally:
        signal.signal(signal.SIGHUP, usual)
    server.process.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        server.process.wait(1)
    assert server.call("list_suites", key)["total"] == 0


def test_a_client_that_drips_is_cut_off_while_others_are_served(key, serve):
    server = serve(env={"PLUMBLINE_REQUEST_TIMEOUT": 2})
    with open_socket(server) as client:
        client.sendall(b"POST /mcp HTTP/1.1\r\nX: ")

        def cut_off():
            assert server.http.get("/healthz").status_code == 200
            with contextlib.suppress(OSError):
                return not client.send(b"a")
            return True

        wait_for(cut_off, 30)


def test_mangled_requests_harm_nobody(key, serve):
    server, chance = serve(), random.Random(8)
    body = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_suites"}}'
    head = f"POST /mcp?a=%zz HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    good = (
        f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        + body
    )
    for _ in range(400):
        mangled = bytearray(good)
        for _ in range(chance.randint(1, 3)):
            mangled[chance.randrange(len(good))] = chance.choice(b'\0\r\n :"{[\xff9')
        with open_socket(server) as client, contextlib.suppress(OSError):
            client.sendall(mangled)
            client.shutdown(socket.SHUT_WR)
            client.settimeout(0.2)  # an unfinished request may get no answer before it is cut off
            client.recv(100)
    assert server.call("list_suites", key)["total"] == 0


def test_a_stop_lets_a_running_call_finish(key, serve, shop):
    write_files(shop, {"slow-dbt": "#!/bin/sh\ntouch started\nsleep 2\nexit 3\n"})
    server = serve(shop, "--toolsets", "dbt", env={"DBT_PATH": shop / "slow-dbt"})
    with ThreadPoolExecutor() as threads:
        running = threads.submit(server.post, "dbt_run", key)
        wait_for((shop / "started").exists)
        server.process.terminate()
        assert "exit code 3" in running.result().json()["error"]["message"]
    assert server.process.wait(30) == 0


def test_metrics_and_the_log_count_requests_and_hold_no_credential(key, serve):
    server = serve(env={"MCP_DEBUG": "true"})
    server.call("list_suites", key)
    server.post("list_suites", key + "x")
    server.http.post("/api/v1/orchestration/events/adf?token=hush-hush")
    series = 'plumbline_http_request_duration_seconds_count{route="/api/v1/*",status="401"} 1'
    wait_for(lambda: series in server.http.get("/metrics").text)
    assert all({"time", "level", "message"} <= set(record) for record in server.log_records())
    assert key not in server.log
    assert "hush-hush" not in server.log


def test_tls(key, serve, tls, cli):
    server = serve("/", "--tls-cert", tls.certificate, "--tls-key", tls.certificate)
    assert server.url.startswith("https:")
    assert server.call("list_suites", key)["total"] == 0
    assert "both" in cli("serve", "--tls-cert", tls.certificate).stderr
    assert (
        "PEM"
        in cli(
            "serve", "--listen", "127.0.0.1:0", "--tls-cert", __file__, "--tls-key", __file__
        ).stderr
    )


def test_a_stop_takes_no_more_requests_on_open_connections(key, serve, shop):
    hold = "#!/bin/sh\ntouch started\nwhile [ ! -e released ]; do sleep 0.1; done\nexit 3\n"
    write_files(shop, {"slow-dbt": hold})
    server = serve(shop, "--toolsets", "dbt", env={"DBT_PATH": shop / "slow-dbt"})
    with ThreadPoolExecutor() as threads, open_socket(server) as client:
        running = threads.submit(server.post, "dbt_run", key)
        wait_for((shop / "started").exists)

        def is_closed():
            with contextlib.suppress(OSError):
                client.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
                return not client.recv(4096)
            return True

        assert not is_closed()
        server.process.terminate()
        wait_for(is_closed, 8)
        (shop / "released").touch()
        assert "exit code 3" in running.result().json()["error"]["message"]
