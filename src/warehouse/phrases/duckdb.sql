-- DuckDB's departures from standard.sql, which describes each phrase.

-- regex:
regexp_matches({0}, {1})

-- is_json:
json_valid({0})

-- parse_timestamp: a cast to TIMESTAMP drops an offset, and one to TIMESTAMPTZ assumes a zone
(CASE WHEN regexp_matches({0}, ':.*[+-]\d\d(:?\d\d)?$')
THEN timezone('UTC', CAST({0} AS TIMESTAMPTZ)) ELSE CAST({0} AS TIMESTAMP) END)

-- try_parse_timestamp:
(CASE WHEN regexp_matches({0}, ':.*[+-]\d\d(:?\d\d)?$')
THEN timezone('UTC', TRY_CAST({0} AS TIMESTAMPTZ)) ELSE TRY_CAST({0} AS TIMESTAMP) END)

-- previous:
lag({0}) OVER ()

-- random_rows: USING SAMPLE differs from one query to the next
(SELECT * FROM (SELECT *, row_number() OVER () AS plumbline_place FROM {0} AS t
ORDER BY hash(plumbline_place::HUGEINT * 4294967296 + {2}) LIMIT {1}) ORDER BY plumbline_place)

-- local_key:
CAST({0} AS BIGINT)

-- local_hash:
hash({0})

-- median: the median of decimals would be cut to their scale
median(CAST({0} AS DOUBLE))

-- rounded:
round({0}, {1})
