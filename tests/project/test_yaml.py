"""The YAML reader against PyYAML, which dbt uses."""

import json
import random

import pytest
import yaml


def as_pyyaml_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text)))


def same(left, right):
    return json.dumps(left) == json.dumps(right)  # tells 1 from 1.0 and true, and minds order


def test_scalars_mean_what_they_mean_to_pyyaml(probe):
    chance = random.Random(1)
    words = ["yes", "No", "ON", "off", "y", "n", "true", "tRUE", "~", "null", "Null", "nil"]
    words += ["1e3", "1.e+3", "0o7", "0x_f", "190:20:30", "1:60"]
    pieces = ["0", "1", "7", "9", "12", "_", ".", ":", "-", "+", "e+", "0x", "0b", "f"]
    words += ["".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(4000)]
    texts = [f"key: {word}\nquoted: '{word}'" for word in words]
    compared = 0
    for text, answer in zip(texts, probe("yaml", texts), strict=True):
        try:
            wanted = yaml.safe_load(text)
            json.dumps(wanted, allow_nan=False)
        except (yaml.YAMLError, ValueError):
            continue
        assert same(answer["value"], wanted), text
        compared += 1
    assert compared > 3000


def test_documents_read_as_in_pyyaml(probe):
    many = "\n".join(f"k{n % 40}: {n}" for n in range(100))
    texts = [
        "",
        "# nothing\n",
        "\ufeffa: 1\r\nb: |\r\n  two\r\n  lines\r\n",
        "---\na: !!str 1\nb: !!float 2\nc: 123456789012345678901234567890\n...\n",
        "a: &x {p: 1, q: [1, 2]}\nb: *x\nc: {q: 3, <<: *x}",
        "a: &x {p: 1}\nb: &y {p: 2, r: 2}\nc: {<<: [*x, *y], s: 3}\nd: {'<<': 1}",
        "a: 1\nb: 2\na: [3]",
        many,
    ]
    for text, answer in zip(texts, probe("yaml", texts), strict=True):
        assert same(answer["value"], as_pyyaml_reads(text)), text


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 600))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: 1\nb: hunter2: x\n", "given.yml:2:11: invalid YAML"),
        ("a: 1\n\tb: hunter2", "given.yml:2:"),
        ("a: {{ hunter2 }}", "a key must be text"),
        ("a: *hunter2", "no anchor"),
        ("a: &x [*x]", "no anchor"),
        ("a: !hunter2 x", "unknown tag"),
        ("a: {<<: 1}", "merges only mappings"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: 1\nb: \x00", "given.yml:2:"),
        pytest.param("[" * 100_000, "nested more than 512", id="deep"),
        pytest.param(TOWER, "nested more than 512", id="deep through aliases"),
        pytest.param(BOMB, "aliases expand", id="bomb"),
    ],
)
def test_bad_yaml_is_refused_by_place_and_never_quoted(probe, text, words):
    (answer,) = probe("yaml", [text])
    assert words in answer["error"] and "hunter2" not in answer["error"]
