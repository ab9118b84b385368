"""The native renderer against Python's Jinja, on random templates: equal, or declined."""

import json
import os
import random
import subprocess

import pytest

from harness import python_env

ORACLE = """
import json, resource, sys, warnings
from jinja2.sandbox import SandboxedEnvironment
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
warnings.simplefilter("ignore")
jinja = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
def render(text):
    try:
        return jinja.from_string(text.strip()).render()
    except Exception:
        return None
json.dump([render(text) for text in json.load(sys.stdin)], sys.stdout)
"""

PRELUDE = (
    "{% set s = 'Ab c_d' %}{% set n = 3 %}{% set xs = ['b', 'A', 'c', 'a'] %}{% set x = 'x' %}"
    "{% set d = {'k': 1, 'j': 'two'} %}{% set ns = namespace(v=0) %}"
)

# Each rule gives a value of its kind, mostly; a capital letter stands for another rule.
RULES = {
    "S": [
        *("s", "x", "''", "' p '", '"it\'s"', "'a,b,,c'", "'é'", "'l1\\nl2\\n\\nl4'", "'12'"),
        *("'a' \"b\"", "'\\d'", "'-1.5'", "S ~ V", "(S + S)", "(S * 2)", "(S)[N]", "(S)[N:]"),
        *("(S)[::-1]", "(S)|upper", "(S).lower()", "(S)|trim", "(S).strip('Ad ')", "(S).lstrip()"),
        *("(S).rstrip('c')", "(S)|replace(S, V)", "(S).replace('a', S, 1)", "(L)|join(S)"),
        *("(S).join(L)", "(V)|string", "(S)|capitalize", "'{} {{}} {}'.format(V, V)"),
        *("'{a}{0}'.format(V, a=V)", "('%s-%d%%' % (V, N))", "'%s'|format(V)", "(S)|indent(2)"),
        *("(S)|indent(1, true, B)", "(L)|first", "(L)|last", "(L)|max", "(L)|min", "(S)|reverse"),
    ],
    "N": [
        *("0", "1", "2", "-2", "n", "1_0", "ns.v", "N + N", "N - N", "N * N", "N // N", "N % N"),
        *("(N) ** 2", "-(N)", "(L)|length", "(S)|length", "(V)|int", "(N)|abs", "(S).find(S)"),
        *("[N, N]|sum", "(S)|int(7)", "d.k", "(L).index(S)"),
    ],
    "F": ["1.5", "1e20", "0.00001", "100.0", "N / N", "F * N", "F + F", "(V)|float", "(F)|abs"],
    "B": [
        *("true", "False", "V == V", "V != V", "N < N <= N", "S >= S", "S in S", "V in L"),
        *("S not in D", "not V", "B and B", "(V) is none", "(V) is defined", "(V) is not string"),
        *("(V) is mapping", "(V) is iterable", "(V) is sequence", "(V) is number", "(N) is odd"),
        *("(N) is divisibleby 2", "(V) is sameas true", "(V) is in(L)", "(S).startswith(S)"),
        *("(S).endswith(('d', 'x'))", "(S).isdigit()", "(V) is false", "L < L"),
    ],
    "L": [
        *("xs", "[]", "[V, V,]", "(V,)", "[N, N, N]", "(L + L)", "(L)[N:N]", "(L)[::N]"),
        *("(S).split()", "(S).split(',')", "(S).split(S, 1)", "range(N)|list", "(L)|sort"),
        *("range(N, N, N)|list", "(L)|sort(reverse=true)", "(L)|unique|list", "(L)|reverse|list"),
        *("(L)|map('upper')|list", "(L)|select|list", "(L)|reject('eq', V)|list", "(V)|list"),
        *("[D, D]|map(attribute='k', default=V)|list", "[D, D]|selectattr('k', 'gt', N)|list"),
        *("(D).keys()|list", "(D).values()|list", "(D).items()|list", "(D)|dictsort", "(L).copy()"),
        *("[D, D]|sort(attribute='k')", "(L)|select('string')"),
    ],
    "D": ["d", "{}", "{'k': N, S: V}", "dict(k=N)", "{1: V, true: V}", "dict(D, **D)"],
    "V": [
        *"SSSNNFBLD",
        *("none", "d.nope", "(V if B)", "(V if V else V)", "(V or V)", "(V and V)", "(D)[S]"),
        *("(V)|default(V)", "(V)|d(V, true)", "(D).get(S)", "(D).get(S, V)", "(L)[N]", "xs.0"),
    ],
    "T": [
        *("a ", "\n  b\n", " \r\n", "\u00a0", "{ } %", "TT", "TTT", "{{W V W}}", "{{W V W}}"),
        *("{#W c {{ W#}", "{%W set x = V W%}", "{%W set s, n = S, N W%}", "{{ x }}"),
        *("{%W if V W%}T{%W endif W%}", "{% if B %}T{% elif B %}T{%W else W%}T{% endif %}"),
        "{%W for x in L W%}T{{ loop.index }}{{ ',' if not loop.last }}{%W endfor W%}",
        "{% for x in L if B %}{{ loop.previtem }}{{ loop.revindex0 }}T{% else %}T{% endfor %}",
        "{% for x in L %}T{% if B %}{% break %}{% endif %}{{ x }}{% else %}e{% endfor %}",
        "{% for x in L %}{% if B %}{% continue %}{% endif %}T{% else %}e{% endfor %}",
        "{% for k, x in (D).items() %}{{ k }}={{ x }}{{ loop.cycle(1, 2) }}{% endfor %}",
        *("{%W set x W%}T{%W endset W%}", "{% set x | trim %}T{% endset %}{{ x }}"),
        *("{% filter upper %}T{% endfilter %}", "{% with x = V %}T{{ x }}{% endwith %}"),
        *("{%W raw W%} {{ r }} {%W endraw W%}", "{% set ns.v = ns.v + 1 %}", "{{ xs }}{{ d }}"),
        *("{% do xs.append(S) %}", "{% do d.update(D) %}", "{{ d.pop(S, none) }}"),
        *("{% do xs.extend(L) %}", "{{ xs.pop() }}", "{{ d.setdefault(S, N) }}"),
        "{% set late = xs|select %}T{{ late|list }}",
        "{% set live = d.values() %}T{{ live|list }}",
    ],
    "W": ["", "", "-"],
}


def holes(rule):
    """The positions of a rule's letters that stand for other rules."""
    return [
        at
        for at, letter in enumerate(rule)
        if letter in RULES and not rule[at + 1 : at + 2].islower()
    ]


def expand(chance, kind, depth):
    simple = [rule for rule in RULES[kind] if not holes(rule)]
    rule = chance.choice(RULES[kind] if depth > 0 and chance.random() < 0.8 else simple)
    marked = set(holes(rule))
    return "".join(
        expand(chance, letter, depth - 1) if at in marked else letter
        for at, letter in enumerate(rule)
    )


def test_random_templates_render_as_in_python_or_are_declined(project, probe):
    chance = random.Random(int(os.environ.get("JINJA_SEED", "1")))
    templates = [PRELUDE + expand(chance, "T", 3) + expand(chance, "T", 2) for _ in range(800)]
    templates += [PRELUDE + "{{ " + expand(chance, "V", 3) + " }}" for _ in range(1200)]
    answers = probe("jinja", templates, cwd=project({}))
    # In Python a loop that feeds its own list never ends.
    asked = [
        "" if "change" in a.get("declined", "") else t
        for t, a in zip(templates, answers, strict=True)
    ]
    oracle = [python_env("dbt") / "bin/python", "-c", ORACLE]
    wanted = json.loads(subprocess.check_output(oracle, input=json.dumps(asked), text=True))
    wrong = [
        (template.removeprefix(PRELUDE), answer["sql"], text)
        for template, answer, text in zip(templates, answers, wanted, strict=True)
        if "declined" not in answer and answer["sql"] != text
    ]
    assert not sorted(wrong, key=lambda case: len(case[0]))[:8]
    rendered = sum("sql" in answer for answer in answers)
    assert rendered > 0.9 * sum(text is not None for text in wanted)


def test_mangled_templates_never_crash(project, probe):
    chance = random.Random(2)
    templates = []
    for _ in range(2000):
        text = PRELUDE + expand(chance, "T", 3)
        start = chance.randrange(len(PRELUDE), len(text))
        noise = chance.choice(["", *"{}%#()[]'\"\\|.,:-=*", " if ", " is ", "{% ", "{{ "])
        templates.append(text[:start] + noise + text[start + chance.randint(0, 4) :])
    answers = probe("jinja", templates, cwd=project({}))
    assert sum("declined" in answer for answer in answers) > 500


@pytest.mark.parametrize(
    "template",
    [
        "{{ " + "(" * 100_000 + " }}",
        "{{ 1" + " + 1" * 100_000 + " }}",
        "{{ a" + ".b" * 100_000 + " }}",
        "{{ " + "not " * 100_000 + "1 }}",
        "{% if 1 %}" * 100_000,
        "{{ 'x' * 99999999999 }}",
        "{{ forever() }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}x{% endfor %}{% endfor %}",
        "{% set x = [] %}{% do x.append(x) %}{{ x }}",
        "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ "
        "n.s %}{% endfor %}",
        "{% for a in range(99999) %}" + "x" * 100_000 + "{% endfor %}",
        "{{ 9223372036854775807 + 1 }}",
        "{{ modules.datetime.date.today() }}",
        "{{ run_query('select 1') }}",
        "{{ adapter.get_columns_in_relation('t') }}",
        "{{ target.password }}",
    ],
    ids=lambda template: template[:30],
)
def test_what_is_endless_or_not_plain_is_declined(project, probe, template):
    macro = "{% macro forever() %}{{ forever() }}{% endmacro %}"
    (answer,) = probe("jinja", [template], cwd=project({"macros/m.sql": macro}))
    assert "declined" in answer


def test_a_query_cannot_read_the_environment_by_any_path(project, probe):
    folder = project(
        {
            "macros/m.sql": "{% macro peek() %}{{ env_var('HOME') }}{% endmacro %}",
            "dbt_project.yml": "name: p\nprofile: p\nvars: {home: \"{{ env_var('HOME') }}\"}",
        }
    )
    paths = ["env_var('HOME')", "builtins.env_var('HOME')", "peek()", "p.peek()", "var('home')"]
    for answer in probe("jinja", ["{{ " + path + " }}" for path in paths], cwd=folder):
        assert answer == {"error": "env_var() is not allowed in a query"}
