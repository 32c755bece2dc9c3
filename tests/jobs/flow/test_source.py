import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.flow.source import MAX_CHARACTERS, BadSource, read_source, write_source

WORKFLOW = """\
name: Chase
nodes:
  large:
    type: if
    with:
      condition: trigger.body.amount >= 5000
    next:
      true:
        - tell
        - log
  tell:
    with:
      rate: 0.10
      subject: "Invoice {{ trigger.body.number }}"
      text: |
        Hello,
        please pay.
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def read(text):
    return read_source(text).document


@pytest.mark.parametrize(
    "text",
    ["no", "on", "yes", "2024-01-02", "007", "00.5", "+33612345678", "0x1F", "1_000", "09:00"],
)
def test_what_another_type_would_respell_stays_text(text):
    assert read(f"a: {text}") == {"a": text}


def test_numbers_booleans_and_null_are_typed():
    values = read("[0.10, -12, 9007199254740993, True, ~, '1', !!str 2]")
    assert repr(values) == repr([Decimal("0.10"), -12, 9007199254740993, True, None, "1", "2"])


def test_keys_are_text_as_typed():
    assert list(read("{True: a, 1.50: b, null: c, 007: d}")) == ["true", "1.50", "null", "007"]


def test_a_path_gives_the_line_of_its_deepest_key():
    source = read_source(WORKFLOW)
    assert source.line_of(["nodes", "large", "with", "condition"]) == 6
    assert source.line_of(["nodes", "large", "next", "true", 1]) == 10
    assert source.line_of(["nodes", "tell", "type"]) == 11
    assert source.line_of(["owner"]) is None


def test_a_file_saved_on_windows_reads_the_same():
    assert read_source("\ufeff" + WORKFLOW.replace("\n", "\r\n")) == read_source(WORKFLOW)


def test_json_indented_with_tabs_keeps_its_lines():
    document = {"a": {"b": [1, "😀\n", None]}, "k" * 2000: "1"}
    source = read_source(json.dumps(document, indent="\t"))
    assert source.document == document
    assert source.line_of(["a", "b", 1]) == 5


def test_anchors_and_merge_keys_give_independent_copies():
    document = read("a: &a {x: [1], y: 2}\nb: &b {y: 3, z: 4}\nc: {z: 5, <<: [*a, *b]}")
    assert document["c"] == {"x": [1], "y": 2, "z": 5}
    assert document["c"]["x"] is not document["a"]["x"]


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("a: 1\nb: 2\na: 3", "duplicate_key", 3),
        ('true: 1\n"true": 2', "duplicate_key", 2),
        ('{"a": 1,\n"a": 2}', "duplicate_key", 2),
        ('{"a": 1\n"b": 2}', "malformed_json", 2),
        ("a: !thing 1", "unknown_tag", 1),
        ("a: !!binary aGk=", "unknown_tag", 1),
        ("a: -.inf", "bad_number", 1),
        ("a: 1e999999999", "bad_number", 1),
        ("a: 1\n---\nb: 2", "several_documents", 3),
        ("a: &a [*a]", "bad_alias", 1),
        ("a: *b", "bad_alias", 1),
        (BOMB, "too_large", 15),
        ("[" * 101 + "]" * 101, "too_deep", 1),
        ("a: &a " + "[" * 60 + "]" * 60 + "\nb: " + "[" * 60 + "*a" + "]" * 60, "too_deep", 2),
        ("#" * (MAX_CHARACTERS + 1), "too_large", None),
        ("a: 1\nb: {{ x }}", "unquoted_template", 2),
        ("a: {{ x | default('a') }} b", "unquoted_template", 1),
        ("a: {% if x %}b{% endif %}", "unquoted_template", 1),
        ("a: {b: Hello {{ x }}}", "unquoted_template", 1),
        ("a: Order #{{ x }}", "unquoted_template", 1),
        ("a:\n\xa0\xa0b: 1", "bad_character", 2),
        ("a:\xa01\nb: 2", "bad_character", 1),
        ('// a note\n{\n"a": 1}', "malformed_json", 1),
        ("a:\n\tb: 1", "malformed_yaml", 2),
        ('a: "open\nb: 1\nc: 2', "malformed_yaml", 1),
        ("a: 1\nb: \0", "bad_character", 2),
        ('a: "\\UFFFFFFFF"', "malformed_yaml", None),
        ("%YAML 1.7\n---\na: 1", "malformed_yaml", None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_file_is_refused_with_its_line(text, code, line):
    with pytest.raises(BadSource) as raised:
        read_source(text)
    assert (raised.value.code, raised.value.line) == (code, line)


def test_a_tidy_file_is_written_as_it_was_typed():
    assert write_source(read(WORKFLOW)) == WORKFLOW


texts = st.one_of(
    st.text(),
    st.text(" \n\t#:-?{}[]'\"|>&*!%.,<a0"),
    st.sampled_from(["True", "true", "<<", "null", "1e3", ".inf", "---", "a\n...\nb", "k" * 1100]),
)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.decimals(-9, 9, places=9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.dictionaries(texts, documents, max_size=3))
def test_any_document_reads_back_as_it_was_written(document):
    assert repr(read(write_source(document))) == repr(document)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text(" \n\t#:-?{}[]'\"|>&*!%.,<a0\\u"))
def test_any_text_is_read_or_refused_with_a_sentence(text):
    try:
        document = read(text)
    except BadSource as error:
        assert error.message.endswith(".")
    else:
        assert read(write_source({"a": document})) == {"a": document}
