"""Files in a bucket, on a real MinIO server."""

import json

import pytest

from services.buckets import minio  # noqa: F401


@pytest.mark.slow
def test_files_in_a_bucket(minio, data, cli):  # noqa: F811
    files = {"in/a_1.csv": "id\n1\n", "in/a_2.csv": "id\n1\n2\n", "in/broken.csv": "a,b\n1,2,3\n"}
    bucket = minio.bucket(files)
    config = {
        "bucket": bucket,
        "region": minio.region,
        "access_key_id": minio.key_id,
        "endpoint_url": minio.url,
    }
    flags = [
        "--name",
        "lake",
        "--type",
        "s3",
        "--env",
        "dev",
        "--config",
        json.dumps(config),
        "--json",
    ]
    lake = {"connection_id": cli("create_connection", *flags, input=minio.secret).json()["id"]}
    checks = [
        data.check(
            "values_to_exist_in_table", column="id", other_table_name="a_1.csv", other_column="id"
        ),
        data.check("monitor:freshness") | {"fail_threshold": 1},
    ]
    reply = data.run(checks, "in/a_2.csv", save=True, **lake)
    assert [check["status"] for check in reply["checks"]] == ["fail", "pass"]
    assert reply["read"]["source"] == f"s3://{bucket}/in/a_2.csv"
    refusal = data.server.error("quality_check", table="in/broken.csv", **lake)
    assert f"s3://{bucket}/in/broken.csv: line 2" in refusal
    assert f"s3://{bucket}/x.csv" in data.server.error("quality_check", table="../x.csv", **lake)
    data.server.call(
        "update_suite", suite_id=reply["suite_id"], target={"prefix": "in/a_", "pattern": r"a_(\d)"}
    )
    assert data.server.call("list_columns", suite_id=reply["suite_id"])["path"].endswith("a_2.csv")
