"""A real MinIO server, the Cloud Storage emulator and Azurite.

Each has `bucket(files)`, which fills a new bucket and gives its name, `put(bucket, key, content)`,
`root(bucket)`, `connection(bucket)` (type, config and credential), and `env`: the variables that
lead plumbline to it.
"""

import base64
import hashlib
import hmac
import re
import time
import uuid
from urllib.parse import quote, urlencode

import httpx
import pytest

from harness import ROOT, free_port, python_env, wait_for
from harness.node import node_modules
from services.programs import conda_package, running


class Buckets:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def bucket(self, files):
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.create(name)
        for key, content in files.items():
            self.put(name, key, content.encode() if isinstance(content, str) else content)
        return name

    def root(self, bucket):
        return f"{self.scheme}://{bucket}"


class Minio(Buckets):
    scheme, region, key_id, secret = "s3", "eu-west-1", "test-key-id", "test/secret+key"

    @property
    def env(self):
        keys = {"AWS_ACCESS_KEY_ID": self.key_id, "AWS_SECRET_ACCESS_KEY": self.secret}
        return keys | {"DBT_TOOLS_S3_ENDPOINT": self.url, "AWS_REGION": self.region}

    def connection(self, bucket):
        config = {"bucket": bucket, "access_key_id": self.key_id, "endpoint_url": self.url}
        return "s3", config, self.secret

    def signed(self, method, path, body=b"", query="", service="s3", headers=None):
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope = f"{stamp[:8]}/{self.region}/{service}/aws4_request"
        digest, path = hashlib.sha256(body).hexdigest(), quote(path)
        covered = {"host": self.url[7:], "x-amz-content-sha256": digest, "x-amz-date": stamp}
        lines, names = "".join(f"{k}:{v}\n" for k, v in covered.items()), ";".join(covered)
        request = hashlib.sha256("\n".join([method, path, query, lines, names, digest]).encode())
        key = f"AWS4{self.secret}".encode()
        for part in [
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{request.hexdigest()}",
        ]:
            key = hmac.digest(key, part.encode(), "sha256")
        proof = f"Credential={self.key_id}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        headers = covered | {"Authorization": f"AWS4-HMAC-SHA256 {proof}"} | (headers or {})
        url = f"{path}?{query}" if query else path
        return self.client.request(method, url, content=body, headers=headers).raise_for_status()

    def create(self, name):
        self.signed("PUT", f"/{name}")

    def put(self, bucket, key, content):
        self.signed("PUT", f"/{bucket}/{key}", content)

    def session(self):
        """Temporary credentials, which work only with their token."""
        form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15"}).encode()
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        text = self.signed("POST", "/", form, service="sts", headers=kind).text
        return dict(
            re.findall(r"<(AccessKeyId|SecretAccessKey|SessionToken|Expiration)>([^<]+)", text)
        )


class Gcs(Buckets):
    scheme = "gs"

    @property
    def env(self):
        return {"STORAGE_EMULATOR_HOST": self.url}

    def connection(self, bucket):
        return "gcs", {"bucket": bucket}, ""

    def create(self, name):
        self.client.post("/storage/v1/b", json={"name": name}).raise_for_status()

    def put(self, bucket, key, content):
        self.client.post(
            f"/upload/storage/v1/b/{bucket}/o",
            params={"uploadType": "media", "name": key},
            headers={"Content-Type": "application/octet-stream"},
            content=content,
        ).raise_for_status()


class Azurite(Buckets):
    account, key = "testlake", base64.b64encode(b"a key for tests \xfb\xff" * 3).decode()

    @property
    def env(self):
        names = {"AZURE_STORAGE_ACCOUNT": self.account, "AZURE_STORAGE_KEY": self.key}
        return names | {"AZURE_STORAGE_SERVICE_ENDPOINT": f"{self.url}/{self.account}"}

    def root(self, bucket):
        return f"abfss://{bucket}@{self.account}.dfs.core.windows.net"

    def connection(self, bucket):
        config = {"account_url": f"{self.url}/{self.account}/", "container": bucket}
        return "adls_gen2", config, f"?{self.sas('rl')}"

    def sas(self, permissions, expiry="2999-01-01T00:00:00Z"):
        fields = {"sp": permissions, "ss": "b", "srt": "sco", "se": expiry, "sv": "2019-12-12"}
        text = "{account}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(
            account=self.account, **fields
        )
        digest = hmac.digest(base64.b64decode(self.key), text.encode(), "sha256")
        return urlencode(fields | {"sig": base64.b64encode(digest)})

    def create(self, name):
        self.client.put(
            f"/{self.account}/{name}?restype=container&{self.sas('wc')}"
        ).raise_for_status()

    def put(self, bucket, key, content):
        url = f"/{self.account}/{bucket}/{quote(key)}?{self.sas('wc')}"
        kind = {"x-ms-blob-type": "BlockBlob"}
        self.client.put(url, content=content, headers=kind).raise_for_status()


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    program, port = node_modules(ROOT / "tests/services/azurite") / ".bin/azurite-blob", free_port()
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence"]
    env = {"AZURITE_ACCOUNTS": f"{Azurite.account}:{Azurite.key}"}
    with running([*command, "--disableTelemetry"], tmp_path_factory.mktemp("azurite"), port, env):
        yield Azurite(port)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program = conda_package("minio-server", "2025.01.20.14.49.07") / "bin/minio"
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    server = Minio(port)
    env = {
        "MINIO_ROOT_USER": server.key_id,
        "MINIO_ROOT_PASSWORD": server.secret,
        "MINIO_SITE_REGION": server.region,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    with running([program, "server", "--address", f"127.0.0.1:{port}", "data"], folder, port, env):
        wait_for(lambda: server.client.get("/minio/health/cluster").is_success)
        yield server


@pytest.fixture(scope="session")
def gcs(tmp_path_factory):
    program, port = python_env("buckets") / "bin/gcp-storage-emulator", free_port()
    command = [program, "start", "--host", "127.0.0.1", "--port", port, "--in-memory", "--quiet"]
    with running(command, tmp_path_factory.mktemp("gcs"), port):
        yield Gcs(port)
