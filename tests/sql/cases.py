"""SQL that the tests of the parser share."""
# ruff: noqa: E501

import gzip
import json
import random
import re
import subprocess

from harness import PLUMBLINE, shared

SCHEMA = """
set lambda_syntax = 'ENABLE_SINGLE_ARROW';
create table t as select 1 as a, 2 as b, 'x' as c, date '2020-01-01' as d, [1, 2] as l,
    {'p': 1, 'q': 'y'} as s, '{"k": 1}'::json as j;
create table u as select 1 as a, 5 as e, date '2020-01-01' as d;
"""

# Each runs on SCHEMA.
DUCKDB = r"""
from t
from t select a, b, where a > 0
from t, u select t.a
from t limit 1
select * exclude (a, b) from t
select * exclude a from t
select t.* exclude (a) replace (b + 1 as b) rename (c as z) from t
select * exclude (t.a) from t join u on t.a = u.a
select * from t join u using (a, d)
select * from t natural join u
select * from t asof left join u on t.d >= u.d
select * from t asof join u using (a, d)
select * from t positional join u
select * from t semi join u using (a)
select * from t anti join u on t.a = u.a
select * from (t join u using (a)) cross join range(2) r(n)
select * from t x(m, n), lateral (select m + n as o) y
select * from ((select a from t) x join u using (a))
((select a from t) union all (select a from u)) order by 1 limit 1
select ((select 1) + 2) as n
select a from t union by name select e, a from u
select a, b from t union all by name select e from u order by all
select a from t except all select a from u intersect select 1
select columns('a|b') from t
select columns('^[ab]$') as 'x_\0' from t
select min(columns(* exclude (l, s, j))) from t
select columns(n -> n like 'a%') from t
select columns(['a', 'b']) from t
select coalesce(*columns(['a', 'b'])) as n from t
select * like 'a%' from t
select * not ilike 'A%' from t
select * similar to 'a|b' from t
select total: a + b, "my name": c from x: t
select a + 1 as m, m * 2 as n from t where m > 0
select list_transform(l, lambda x: x + a) as n from t
select list_reduce(l, lambda x, y: x + y) as n from t
select l.list_filter(lambda x: x > 1).len() as n from t
select c.upper().lower() as n, ('a').concat('b') as m from t
select [x * 2 for x in l if x > a] as n, [x + i for x, i in l] as m from t
select l[1] as m, l[1:2] as n, l[:1] as o, l[2:] as p, l[:-:-1] as q, c[-1] as r from t
select s.p, t.s.q, (s).p as n, s['p'] as m from t
select s.* from t
select {'a': a, b: b} as n, map {'k': a} as m, struct_pack(z := a) as o, row(a, b) as p from t
select j->'k' as m, j->>'$.k' as n, j.k from t
select unnest(l) as n from t
select * from t, unnest(l) as z(n)
select * from unnest([1, 2]) with ordinality as z(n, i)
select a::varchar as m, cast(a as decimal(10, 2)) as n, try_cast(c as int) as o from t
select l::int[] as m, l::int[2] as n, s::struct(p int, q text) as o, null::map(text, int[]) as p from t
select d::timestamp with time zone is null as m, a::double precision as n, 'a'::enum('a', 'b') as o from t
select date '2020-01-01' as m, timestamp without time zone '2020-01-01' as n
select d + interval 1 day as m, d - interval (a) month as n, interval '1 year' as o, interval '2' hours as p from t
select extract(year from d) as m, extract('month' from d) as n, date_part('day', d) as o from t
select substring(c from 1 for 2) as m, trim(both 'x' from c) as n, position('x' in c) as o from t
select trim(leading from c) as m, left(c, 1) as n, right(c, 1) as o, if(a > 0, 1, 2) as p from t
select case a when 1 then 'one' else 'more' end as m, case when a between 1 and 2 then 1 end n from t
select a is not distinct from b as m, a notnull as n, a not null as o, a in (1, 2,) as p, a not in l as q from t
select c ilike 'x%' escape '$' as m, c not similar to 'x' as n, c glob '*' as o, c ~ 'x' as p, c ^@ 'x' as q from t
select a // 2 as m, a ** 2 as n, a % 2 as o, -a as p, ~a as q, a << 1 as r, 3! as s, a<-1 as t, @a as u from t
select 1_000 as m, 1e3 as n, .5 as o, 1. as p, $$a'b$$ as q, $x$ $$ $x$ as r, e'a\'b' as s, 'a''b' as t
select c collate nocase as m, d::timestamp at time zone 'UTC' is null as n from t
select count(*) as m, count() as n, count(distinct a) filter (where b > 0) as o, sum(a) filter (b > 0) as p from t
select string_agg(c, ',' order by a desc nulls last) as m, list(distinct a order by a) as n from t
select percentile_cont(0.5) within group (order by a) as m, mode() within group (order by a) as n from t
select lag(a ignore nulls) over w as m, sum(a) over (w rows between 1 preceding and current row exclude ties) as n from t window w as (partition by b order by d)
select sum(a) over (order by d range between interval 1 day preceding and unbounded following) as m from t
select a from t qualify row_number() over (partition by a order by d) = 1
select distinct on (a) a, b from t order by a, b desc
select a, sum(b) as n from t group by all having n > 0 order by all desc
select a, b from t group by grouping sets ((a, b), (a), ())
select a, b from t group by rollup (a, b), cube (a),
select a from t where exists (from u where u.a = t.a) and a = any (select a from u) and a > all (select 0)
select array(select a from u) as m, array[1, 2] as n, (a, b) = (1, 2) as o from t
select #1, #2 from t
select t from t
select a as "select", b as 'text', c label, d as from from t
select a from t limit 10% offset 1
select a from t offset 1 rows fetch first 2 rows only
select a from t using sample 10%
select a from t using sample reservoir(5 rows) repeatable (1)
select a from t tablesample 10 percent (system, 7)
values (1, 'a'), (2, 'b')
select * from (values (1, 2)) v(m, n)
select * from values (1, 2), (3, 4)
table t
with x as (select a from t), y(m) as materialized (from x) select * from y
with x as (select a from t), select * from x
with recursive r(n) as (select 1 union all select n + 1 from r where n < 3) from r
with recursive r(n, m) using key (n) as (select 1, 1 union all select n, m + 1 from r where m < 3) from r
pivot t on c using sum(a) group by b
pivot t on c in ('x', 'y') using sum(a) as total, max(b) as most group by d order by d limit 1
pivot (select a, b, c from t) on c in ('x') using sum(a)
with p as (pivot u on e using count(*)) from p
select * from u pivot (sum(a) for e in (5, 6 as six))
unpivot u on a, e into name k value v
unpivot u on columns(* exclude (d))
select * from u unpivot include nulls (v for k in (a, e as 'other'))
select column_name from (describe t)
select column_name from (summarize select a from t)
select * from range(3) cross join generate_series(1, 2) g(n)
select * from information_schema.tables limit 1
select main.t.a, memory.main.t.b from main.t
select current_date as m, try(a / 0) as n, overlay: 1 from t
select /* a /* nested */ comment */ a from t -- ; delete from t
describe t
describe select a from t
desc table t
summarize t
summarize from t
show tables
show all tables
explain select a from t
explain analyze from t
explain (format json) select a from t
""".strip().splitlines()

OTHERS = {
    "postgres": r"""
select a #>> '{k}', a @> b, a ? 'k', a !~* 'x', (f(a)).*, (a).b, a::character varying(3)[] from t
select * from t, lateral jsonb_to_recordset(j) as x(a int, b numeric(3, 1)) where lo_date > t.lo_date
select a from only t tablesample bernoulli (5) repeatable (1) where a = any(array[1]) limit all
select interval '1' day to second, e'\\', 'a\', make_interval(days => 1), pg_typeof(a), pg_sleep(0)
explain (analyze, buffers) select 1
select a end, b start, concat(variadic l) from t order by interval desc
show search_path
""",
    "redshift": r"""
select top 5 dateadd(day, 1, d), listagg(distinct a, ',') within group (order by a), sysdate from t
select a, b exclude b from t minus select 1
select approximate count(distinct o.id), max(i) from t, t.orders as o at i
""",
    "snowflake": r"""
select v:a.b[0]::string, v:"K":c, f.value:x, $1, {'a': 1}, [1] from t, lateral flatten(input => v) f
select * exclude a rename (b as c), from db..t at(offset => -60) sample (10) // note
select * from table(generator(rowcount => 3)), t pivot (sum(a) for b in (any order by b)) p (x, y)
select filter(l, x -> x > 1), a ilike any ('a', 'b'), lag(a) ignore nulls over (order by a), 'it\'s' from t
select a from t start with b is null connect by b = prior a
select * from t asof join u match_condition (t.d >= u.d) on t.a = u.a
select * from t match_recognize (partition by a order by d measures first(b) as f one row per match pattern (x+ y*) define x as b > 1)
""",
    "bigquery": r"""
select * except (a) replace (1 as b), r'\d', b"x", '''it's''' from my-project-1.data.events_* # note
select as struct a, struct<x int64, y array<string>>(1, ['a']), l[safe_offset(0)].b from `p.d.t`
select safe.parse_date('%F', a), date_trunc(d, week(monday)), date_add(d, interval -a + 1 day) from t
select array_agg(a ignore nulls order by b limit 1)[offset(0)], any_value(a having max b) from t
select x from t, unnest(l) x with offset as i left join t.l y where a in unnest(l) and b = @p
select extract(date from a at time zone 'UTC'), cast(a as string format 'x') from t for system_time as of b
select * from ml.predict(model d.m, table d.t) full outer union all by name select 1 as a
select 1 union distinct select 2 except distinct (select 3)
""",
    "spark": r"""
select `a``b`, "text", r'\', 10L, a <=> b, a div 2, transform(l, (x, i) -> x + i), j:k from t
select /*+ broadcast(t) */ x from t lateral view outer explode(l) v as x left anti join u on a
select posexplode(l) as (i, x), cast(a as map<string, array<struct<b: int>>>) from t version as of 3
select interval 1 day 2 hours from t group by a with rollup distribute by a sort by b
describe table extended db.t
show tables in db like 'a*'
""",
}


def probe(requests):
    """The replies of tests/programs/sql_probe.c."""
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = subprocess.run(
        [PLUMBLINE.with_name("sql_probe")], input=lines.encode(), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]


def guard(adapter, texts):
    return probe({"adapter": adapter, "sql": sql} for sql in texts)


def read_gzip(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def public_queries():
    """Each compiled model of the public sets, as (adapter, id, SQL)."""
    for path in sorted(shared("artifacts").glob("*/manifest.json.gz")):
        manifest = read_gzip(path)
        for node in manifest["nodes"].values():
            sql = node.get("compiled_code") or node.get("compiled_sql")
            if sql and node.get("language") != "python" and node["resource_type"] != "operation":
                yield manifest["metadata"]["adapter_type"], node["unique_id"], sql
    for path in sorted(shared("sql-corpus").glob("*.json.gz")):
        corpus = read_gzip(path)
        for relation in corpus["relations"]:
            if relation["sql"]:
                yield corpus["adapter"], relation["unique_id"], relation["sql"]


def resolve(adapter, texts, tables):
    return probe({"adapter": adapter, "sql": sql, "tables": tables} for sql in texts)


def mutations(texts, count, seed):
    chance = random.Random(seed)
    pieces = [re.findall(r"\w+|\s+|.", text) for text in texts]
    extra = [*"'\"`$\\;()\r\n\u00a0", "--", "/*", "*/", "$$", "e'", "$a$", "; delete from t --"]
    for _ in range(count):
        words = list(chance.choice(pieces))
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(words) + 1)
            new = chance.choice(
                [[], [chance.choice(extra)], [chance.choice(chance.choice(pieces))]]
            )
            words[place : place + chance.randint(0, 2)] = new
        yield "".join(words)
