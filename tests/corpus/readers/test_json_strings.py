"""The kernel gives what Python's parser gives, or leaves the chunk to it."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild.corpus.block import Block
from tokbuild.corpus.readers.json_strings import field_strings

TEXTS = st.text(st.sampled_from('a "\\/\b\f\n\r\t\0é߿ࠀ字😀\U0010ffff'), max_size=150)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | TEXTS
KEYS = st.sampled_from(["text", "tex", "texts", "é", ""])
VALUES = st.recursive(SCALARS, lambda one: st.lists(one) | st.dictionaries(KEYS, one), max_leaves=4)


def texts_in(content):
    block = field_strings(Block.of_lines(content), "text")
    return block and block.documents()


@given(
    rows=st.lists(st.tuples(VALUES, TEXTS, VALUES), max_size=3),
    is_ascii=st.booleans(),
    separators=st.sampled_from([(",", ":"), (" ,\t", " : ")]),
    ending=st.sampled_from(["\n", "\r\n", " \n\n "]),
)
def test_ordinary_records(rows, is_ascii, separators, ending):
    records = [dict(zip(["before", "text", "after"], row, strict=True)) for row in rows]
    lines = [json.dumps(one, ensure_ascii=is_ascii, separators=separators) for one in records]
    assert texts_in(ending.join(lines).encode()) == [text for _, text, _ in rows if text]


@pytest.mark.parametrize(
    "line",
    [
        "{}",
        '{"text": null}',
        '{"text": ["a"]}',
        '{"a": {"text": "b"}}',
        '{"text": "a", "text": "b"}',
        '{"text": "a"} {"text": "b"}',
        r'{"text": "\ud83d\u0041"}',
        '{"text": "a", "deep": ' + "[" * 70 + "]" * 70 + "}",
    ],
)
def test_unusual_records_are_left_to_a_parser(line):
    assert texts_in(b'{"text": "fine"}\n' + line.encode()) is None


def test_no_damaged_record_is_misread():
    draw, accepted = random.Random(0), 0
    line = rb'{"a":[-0.5e+3,10,true,{"b":null},[],false],"text":"x\n\u00e9\ud83d\ude00","c":{}}'
    for _ in range(5000):
        at = draw.randrange(len(line))
        change = bytes(draw.choices(b'{}[]",:\\u0d.e- \n\t', k=draw.randrange(3)))
        damaged = line[:at] + change + line[at + draw.choice([0, 1, 2, 99]) :]
        if (texts := texts_in(damaged)) is not None:
            assert texts == [json.loads(one)["text"] for one in damaged.splitlines() if one.strip()]
            accepted += 1
    assert 100 < accepted < 2500
