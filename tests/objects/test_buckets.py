"""Artifacts in a real MinIO server and in the Cloud Storage emulator."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(params=["minio", "gcs"])
def store(request):
    return request.getfixturevalue(request.param)


def test_only_files_directly_under_the_prefix_count(store, server, manifest):
    files = {"manifest.json": manifest("top"), "prod/manifest.json": manifest("orders")}
    files |= {"prod/old/manifest.json": manifest("old"), "production/manifest.json": manifest("x")}
    bucket, client = store.bucket(files), server(store.env)
    assert client.models(f"{store.scheme}://{bucket}/prod") == ["orders"]
    assert client.models(f"{store.scheme.upper()}://{bucket}//prod/") == ["orders"]
    assert client.models(f"{store.scheme}://{bucket}") == ["top"]
    assert "manifest.json" in client.refusal(f"{store.scheme}://{bucket}/nothing")


@pytest.mark.parametrize("prefix", ["a b+c", "é/データ", "x=1&y=<2>'\"", "100%25 ~*(!)#?"])
def test_any_prefix_is_encoded_and_signed(store, server, manifest, prefix):
    bucket = store.bucket({f"{prefix}/manifest.json": manifest("orders")})
    assert server(store.env).models(f"{store.scheme}://{bucket}/{prefix}") == ["orders"]


def test_refresh_follows_uploads_and_keeps_the_last_good_one(store, server, manifest):
    bucket, client = store.bucket({"manifest.json": manifest("a")}), server(store.env)
    first = client.call("dbt_tools_set_target", target=f"{store.scheme}://{bucket}")
    assert client.call("dbt_tools_refresh")["loadedAtMs"] == first["loadedAtMs"]
    store.put(bucket, "manifest.json", manifest("b").encode())
    assert client.call("dbt_tools_refresh")["versionToken"] != first["versionToken"]
    store.put(bucket, "manifest.json", manifest("c")[:-9].encode())
    status = client.call("dbt_tools_refresh")
    assert status["stale"] and f"{bucket}/manifest.json" in status["lastRefreshError"]
    assert [found["name"] for found in client.call("dbt_tools_search_resources")["results"]] == [
        "b"
    ]


def test_a_missing_bucket_is_named(store, server):
    error = json.loads(server(store.env).refusal(f"{store.scheme}://no-such-bucket/prod"))["error"]
    assert f"{store.scheme}://no-such-bucket/prod" in error and "404" in error


def test_the_size_limit_names_the_file_and_the_setting(store, server, manifest):
    bucket = store.bucket({"manifest.json": manifest("orders")})
    client = server(store.env | {"DBT_TOOLS_MAX_REMOTE_OBJECT_BYTES": 50})
    error = client.refusal(f"{store.scheme}://{bucket}")
    assert f"{bucket}/manifest.json" in error and "DBT_TOOLS_MAX_REMOTE_OBJECT_BYTES" in error


def test_a_manifest_on_the_second_page_is_found(minio, server, manifest):
    files = {f"run/a{number:04}": "" for number in range(1000)}
    root = f"s3://{minio.bucket(files | {'run/manifest.json': manifest('orders')})}/run"
    assert server(minio.env).models(root) == ["orders"]
    limited = server(minio.env | {"DBT_TOOLS_MAX_REMOTE_LISTING_OBJECTS": 500})
    assert "more than 500 objects" in limited.refusal(root)


def test_flags_beat_variables_and_a_wrong_region_is_corrected(minio, server, manifest):
    bucket = minio.bucket({"manifest.json": manifest("orders")})
    env = minio.env | {"DBT_TOOLS_S3_ENDPOINT": "http://127.0.0.1:1"}
    client = server(env, "--s3-endpoint", f"{minio.url}/", "--s3-region", "ap-south-1")
    assert client.models(f"s3://{bucket}") == ["orders"]


def test_a_refused_key_is_explained_and_never_shown(minio, server, manifest):
    bucket = minio.bucket({"manifest.json": manifest("orders")})
    client = server(minio.env | {"AWS_SECRET_ACCESS_KEY": "not-the-secret"})
    error = client.refusal(f"s3://{bucket}")
    assert "SignatureDoesNotMatch" in error and bucket in error
    assert "not-the-secret" not in error + client.stderr


def test_without_credentials_only_a_public_bucket_is_read(minio, server, manifest):
    bucket = minio.bucket({"manifest.json": manifest("orders")})
    client = server({"DBT_TOOLS_S3_ENDPOINT": minio.url})
    assert "no AWS credentials were found" in client.refusal(f"s3://{bucket}")
    rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:ListBucket", "s3:GetObject"]}
    rule["Resource"] = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    minio.signed("PUT", f"/{bucket}", policy.encode(), query="policy=")
    assert client.models(f"s3://{bucket}") == ["orders"]
