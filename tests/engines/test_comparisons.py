"""A comparison whose two sides are on different engines."""

import pytest

ROWS = """
select i as id, (i / 4)::decimal(18, 2) as amount, (i / 10)::float as ratio, i % 2 = 0 as even,
    date '2024-01-01' + i::int as day, timestamptz '2024-01-01 10:00:00.5+02' as seen_at,
    if(i = 3, null, 'é' || i) as label, 9007199254740992 + i as big
from range({start}, {end}) r(i)
"""


@pytest.mark.slow
def test_postgres_against_duckdb(postgres, embedded):
    postgres.table("reference", ROWS.format(start=0, end=50))
    edited = "replace (amount::double as amount, big + (id = 8)::int as big)"
    path = postgres.folder / "copy.parquet"
    embedded.execute(f"copy (select * {edited} from ({ROWS.format(start=1, end=52)})) to '{path}'")
    config = {"source": {"table": "reference"}, "keys": ["id"]}
    (result,) = postgres.run(str(path), ("comparison:records", config))
    found = result["observed_value"]
    counts = ["matched", "mismatched", "additional_in_source", "additional_in_target"]
    assert [found[name] for name in counts] == [48, 1, 1, 2]
    assert {name for name, rows in found["column_mismatch_counts"].items() if rows} == {"big"}
