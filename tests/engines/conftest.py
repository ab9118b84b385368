import pytest

from engines import under_test
from services import engines as services

pytest.register_assert_rewrite("engines.conformance")


@pytest.fixture(scope="session")
def postgres_server():
    with services.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def snowflake_server(tmp_path_factory):
    with services.snowflake_emulator(tmp_path_factory.mktemp("snowflake")) as server:
        yield server


@pytest.fixture
def make(wire, tmp_path_factory):
    return lambda kind, service=None: kind(tmp_path_factory.mktemp("engine"), wire, service)


@pytest.fixture
def embedded(make):
    return make(under_test.DuckDB)


@pytest.fixture
def postgres(make, postgres_server):
    return make(under_test.Postgres, postgres_server)


@pytest.fixture
def through_dbt(make, postgres_server):
    return make(under_test.ThroughDbt, postgres_server)


@pytest.fixture
def snowflake(make, snowflake_server):
    return make(under_test.Snowflake, snowflake_server)
