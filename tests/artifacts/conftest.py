import pytest

from artifacts.samples import write_root


@pytest.fixture
def serve(wire, tmp_path):
    """A server whose first root, `tmp_path/root`, holds these artifacts."""

    def start(manifest, *flags, **others):
        root = write_root(tmp_path / "root", manifest, **others)
        return wire(tmp_path, "--dbt-target", str(root), *flags)

    return start
