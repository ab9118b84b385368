import pytest

from quality.workbench import ORDERS, Suite


@pytest.fixture
def orders(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text(ORDERS)
    return path


@pytest.fixture
def client(connect, tmp_path):
    return connect(tmp_path)


@pytest.fixture
def suite_of(client, orders):
    def make(*checks, target=None, **options):
        return Suite(client, list(checks), target or {"path": str(orders)}, **options)

    return make
