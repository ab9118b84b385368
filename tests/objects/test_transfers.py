"""What the HTTP client does with servers that stall, break off, repeat themselves or lie."""

import json
import threading
import time

import pytest

from harness import free_port, wait_for
from services.web import Answer, in_turn

ROOT, LISTING = "gs://runs", "/storage/v1/b/runs/o"
MANIFEST = f"/download{LISTING}/manifest.json"
SCHEMA = "https://schemas.getdbt.com/dbt/run-results/v6.json"


def page(*names, token=None):
    items = [{"name": name, "size": "10", "generation": "7"} for name in names]
    return {"kind": "storage#objects", "items": items, "nextPageToken": token}


@pytest.fixture
def bucket(site, manifest):
    return site({LISTING: page("manifest.json"), MANIFEST: manifest("orders")})


@pytest.fixture
def client(server, bucket):
    return server({"STORAGE_EMULATOR_HOST": bucket.url, "DBT_TOOLS_MAX_REMOTE_OBJECT_BYTES": 9999})


def test_every_page_is_read_even_an_empty_one(bucket, client):
    pages = {None: page("a", token="x+/="), "x+/=": page(token="2"), "2": page("manifest.json")}
    bucket.routes[LISTING] = lambda request: pages[request.query.get("pageToken")]
    assert client.models(ROOT) == ["orders"]


def test_a_listing_that_never_ends(bucket, client):
    bucket.routes[LISTING] = page(token="again")
    assert "repeats a page" in client.refusal(ROOT)


def test_passing_faults_are_retried(bucket, client):
    cut_off = Answer('{"metadata', headers={"Content-Length": 500})
    bucket.routes[MANIFEST] = in_turn(Answer("busy", 503), cut_off, bucket.routes[MANIFEST])
    assert client.models(ROOT) == ["orders"]
    assert len(bucket.asked(MANIFEST)) == 3


def test_retry_after_is_obeyed(bucket, client):
    times, route = [], in_turn(Answer("", 429, {"Retry-After": 1}), page("manifest.json"))
    bucket.routes[LISTING] = lambda request: times.append(time.monotonic()) or route(request)
    assert client.models(ROOT) == ["orders"]
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("answer", "attempts"),
    [
        (Answer(status=500), 4),
        (Answer(status=403), 1),
        (Answer("", 503, {"Retry-After": 3600}), 1),
        (Answer("", 302, {"Location": "/elsewhere"}), 1),
    ],
)
def test_a_lasting_fault_names_the_file_and_the_status(bucket, client, answer, attempts):
    bucket.routes[MANIFEST] = answer
    error = client.refusal(ROOT)
    assert "gs://runs/manifest.json" in error and f"HTTP {answer.status}" in error
    assert len(bucket.asked(MANIFEST)) == attempts and not bucket.asked("/elsewhere")


def test_files_download_at_once(bucket, client, manifest):
    both = threading.Barrier(2, timeout=20)
    results = json.dumps({"metadata": {"dbt_schema_version": SCHEMA}, "results": []})
    bucket.routes[LISTING] = page("manifest.json", "run_results.json")
    bucket.routes[MANIFEST] = lambda _: (both.wait(), manifest("orders"))[1]
    bucket.routes[f"/download{LISTING}/run_results.json"] = lambda _: (both.wait(), results)[1]
    assert client.models(ROOT) == ["orders"]


def test_a_download_is_tied_to_the_listed_version(bucket, client):
    bucket.routes[MANIFEST] = Answer(status=412)
    assert "replaced after it was listed" in client.refusal(ROOT)
    assert bucket.asked(MANIFEST)[0].query["ifGenerationMatch"] == "7"


def test_a_body_larger_than_listed_is_cut_off(bucket, client):
    bucket.routes[MANIFEST] = " " * 100_000
    assert "limit of 9999 bytes" in client.refusal(ROOT)


def test_cancelling_drops_a_stalled_download(bucket, client):
    over = threading.Event()
    bucket.routes[MANIFEST] = in_turn(lambda _: over.wait(), bucket.routes[MANIFEST])
    call = {"name": "dbt_tools_set_target", "arguments": {"target": ROOT}}
    number = client.send("tools/call", call)
    wait_for(lambda: bucket.asked(MANIFEST))
    client.notify("notifications/cancelled", {"requestId": number})
    assert client.models(ROOT) == ["orders"]
    over.set()


def test_an_unknown_certificate_is_refused_until_it_is_trusted(site, tls, server, bucket):
    env = {"DBT_TOOLS_GCS_ENDPOINT": site(bucket.routes, tls).url}
    assert "SSL_CERT_FILE" in server(env).refusal(ROOT)
    assert server(env | {"SSL_CERT_FILE": tls.certificate}).models(ROOT) == ["orders"]


def test_a_web_page_is_not_an_empty_bucket(site, server):
    console = site({"/runs/": "<html>Sign in</html>"})
    assert "not an S3 listing" in server({"DBT_TOOLS_S3_ENDPOINT": console.url}).refusal(
        "s3://runs"
    )


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        ("s3://", "bucket's name"),
        ("s3://id:hidden@runs/x", "never from the address"),
        ("abfss://runs@example.com/hidden", "an Azure address has the form"),
        ("abfss://runs@a.dfs.core.windows.net.example.com", "bucket's name"),
        ("ftp://runs", "ftp:// is not a kind of storage"),
        ("s3://runs", "no answer from 127.0.0.1"),
    ],
)
def test_bad_addresses_are_explained_without_their_secrets(server, root, cause):
    endpoint = f"http://user:hidden@127.0.0.1:{free_port()}/hidden"
    error = server({"DBT_TOOLS_S3_ENDPOINT": endpoint}).refusal(root)
    assert cause in error and "hidden" not in error


def test_a_local_file_of_several_pieces_is_read_whole(server, manifest, tmp_path):
    text = manifest("a", "b", "c").replace('"model.shop.b":', " " * 9_000_001 + '"model.shop.b":')
    (tmp_path / "manifest.json").write_text(text)
    assert server({}).models(str(tmp_path)) == ["a", "b", "c"]


def test_azure_listings_are_paged_and_hold_no_folders(site, server, manifest):
    def listing(request):
        kind, marker = (
            ("file", "") if request.query.get("marker") == "2!a" else ("directory", "2!a")
        )
        facts = f"<Content-Length>9</Content-Length><ResourceType>{kind}</ResourceType>"
        blob = f"<Blob><Name>manifest.json</Name><Etag>{kind}</Etag>{facts}</Blob>"
        return f"{blob}<NextMarker>{marker}</NextMarker></EnumerationResults>"

    lake = site({"/runs": listing, "/runs/manifest.json": manifest("orders")})
    client = server({"AZURE_STORAGE_ACCOUNT": "lake", "AZURE_STORAGE_SERVICE_ENDPOINT": lake.url})
    assert client.models("abfss://runs@lake.dfs.core.windows.net") == ["orders"]
    assert lake.requests[-1].headers["If-Match"] == '"file"'


def test_a_connections_endpoint_is_sent_none_of_the_servers_credentials(site, server, cli):
    other = site()
    env = {
        "AWS_ACCESS_KEY_ID": "id",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "AZURE_STORAGE_ACCOUNT": "lake",
    }
    client = server(env | {"AZURE_STORAGE_SAS_TOKEN": "sig=secret"})
    for kind, config in [
        ("s3", {"bucket": "runs", "endpoint_url": other.url}),
        ("adls_gen2", {"container": "runs", "account_url": f"{other.url}/lake"}),
    ]:
        flags = [f"--name={kind}", f"--type={kind}", "--env=dev", f"--config={json.dumps(config)}"]
        client.error(
            "test_connection", connection_id=cli("create_connection", *flags, "--json").json()["id"]
        )
    assert [(r.headers["Authorization"], r.query.get("sig")) for r in other.requests] == [
        (None, None)
    ] * 2


def test_a_data_file_is_limited_by_the_disk_and_not_as_an_artifact(site, server, cli):
    entry = "<Contents><Key>{}.csv</Key><Size>{}</Size></Contents>"
    listing = entry.format("large", 3 << 20) + entry.format("vast", 1 << 60)
    bucket = site({"/lake/": f"{listing}</ListBucketResult>", "/lake/large.csv": "id\n1\n"})
    config = json.dumps({"bucket": "lake", "endpoint_url": bucket.url})
    made = cli(
        "create_connection", "--name=a", "--type=s3", "--env=dev", "--config", config, "--json"
    )
    client = server({"DBT_TOOLS_MAX_REMOTE_OBJECT_BYTES": 2})
    check = {"expectation_type": "expect_table_row_count_to_equal", "config": {"value": 1}}
    asked = {"connection_id": made.json()["id"], "checks": [check]}
    assert client.call("quality_check", table="large.csv", **asked)["status"] == "pass"
    assert "TMPDIR" in client.error("quality_check", table="vast.csv", **asked)
