"""Each of the engine's types as JSON."""

import random
import struct
from datetime import datetime, timedelta
from decimal import Decimal

VALUES = {
    "9007199254740991": 9007199254740991,
    "9007199254740993": "9007199254740993",
    "-9007199254740993": "-9007199254740993",
    "18446744073709551615::ubigint": "18446744073709551615",
    "(select sum(range) from range(4))": 6,
    "(-5)::hugeint": -5,
    f"'{-(2**127)}'::hugeint": str(-(2**127)),
    f"'{2**128 - 1}'::uhugeint": str(2**128 - 1),
    f"'{-(10**50)}'::bignum": str(-(10**50)),
    "'nan'::double": "NaN",
    "'-inf'::float": "-Infinity",
    "0.1::float": 0.1,
    "0.1::double + 0.2::double": 0.30000000000000004,
    "'1234567890123456789012345678.0123456789'::decimal(38,10)": (
        "1234567890123456789012345678.0123456789"
    ),
    "-0.05": "-0.05",
    "true": True,
    "null": None,
    "''": "",
    "'a' || chr(0) || '😀'": "a\0😀",
    "'00112233-4455-6677-8899-aabbccddeeff'::uuid": "00112233-4455-6677-8899-aabbccddeeff",
    "'\\xFF\\x00a'::blob": "\\xff0061",
    "'0101'::bit": "0101",
    "'b'::enum('a', 'b')": "b",
    """'{"n": 9007199254740993}'::json""": '{"n": 9007199254740993}',
    "date '0001-02-03'": "0001-02-03",
    "date 'infinity'": "infinity",
    "time '01:02:03.5'": "01:02:03.5",
    "timetz '01:02:03-05:30'": "01:02:03-05:30",
    "timestamp '1969-12-31 23:59:59.999999'": "1969-12-31T23:59:59.999999",
    "timestamp '-infinity'": "-infinity",
    "'2024-01-02 03:04:05.123456789'::timestamp_ns": "2024-01-02T03:04:05.123456789",
    "timestamptz '2024-01-02 03:04:05+02'": "2024-01-02T01:04:05+00:00",
    "interval '14 months 3 days 1 hour 1.5 seconds'": "P1Y2M3DT1H1.5S",
    "interval '-61.25 seconds'": "PT-1M-1.25S",
    "interval '0 days'": "PT0S",
    "[[1, null], [], null]": [[1, None], [], None],
    "[9007199254740993]": ["9007199254740993"],
    "[1, 2]::int[2]": [1, 2],
    "{'a': 1.50, 'b': {'c': [true]}}": {"a": "1.50", "b": {"c": [True]}},
    "map {1: 'x', 2: null}": {"1": "x", "2": None},
    "union_value(b := 'x')::union(a int, b text)": "x",
}


def test_each_type(wire, depot):
    server = wire(depot())
    sql = "select " + ", ".join(VALUES)
    row = server.call("remote_query_database", sql=sql)["rows"][0]
    assert dict(zip(VALUES, row, strict=True)) == VALUES


def test_the_engines_own_extremes_are_all_json(wire, depot):
    result = wire(depot()).call("remote_query_database", sql="from test_all_types()")
    least, most, nulls = result["rows"]
    assert len(least) == len(most) > 40 and set(nulls) == {None}


def test_random_values_keep_their_digits(wire, depot):
    chance = random.Random(7)
    cases = []
    for _ in range(200):
        integer = chance.randrange(-(2 ** chance.randrange(1, 127)), 2 ** chance.randrange(1, 127))
        decimal = Decimal(chance.randrange(-(10**20), 10**20)).scaleb(-12)
        double = struct.unpack("d", struct.pack("Q", chance.randrange(0x7FF << 52)))[0]
        moment = datetime(1, 1, 1) + timedelta(microseconds=chance.randrange(3 * 10**17))
        cases.append((integer, decimal, double, moment))
    values = ", ".join(
        f"('{i}'::hugeint, '{d:f}'::decimal(38,12), '{f!r}'::double, '{m}'::timestamp)"
        for i, d, f, m in cases
    )
    result = wire(depot()).call("remote_query_database", sql=f"values {values}", limit=1000)
    assert [
        (int(i), Decimal(d), f, datetime.fromisoformat(m)) for i, d, f, m in result["rows"]
    ] == cases
    assert all(isinstance(row[0], str) == (abs(int(row[0])) >= 2**53) for row in result["rows"])
