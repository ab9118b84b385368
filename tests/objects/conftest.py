import json

import pytest

from services.buckets import azurite, gcs, minio  # noqa: F401
from services.web import site, tls  # noqa: F401


@pytest.fixture
def manifest():
    def text(*models):
        schema = "https://schemas.getdbt.com/dbt/manifest/v12.json"
        node = {"resource_type": "model", "package_name": "shop"}
        nodes = {
            f"model.shop.{m}": node | {"name": m, "unique_id": f"model.shop.{m}"} for m in models
        }
        return json.dumps({"metadata": {"dbt_schema_version": schema}, "nodes": nodes})

    return text


@pytest.fixture
def server(wire, tmp_path):
    """An MCP server, whose `models(root)` sets that target and gives the names in it."""

    def start(env, *flags):
        client = wire(tmp_path, *flags, env=env)

        def models(root):
            client.call("dbt_tools_set_target", target=root)
            return [found["name"] for found in client.call("dbt_tools_search_resources")["results"]]

        client.models = models
        client.refusal = lambda root: client.error("dbt_tools_set_target", target=root)
        return client

    return start
