import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus.samples import saved
from tokbuild.corpus.parts import cut_files
from tokbuild.diagnostics import TokbuildError

NESTED = ["jsonl", "json", "parquet", "arrow", "feather"]
MANY = 400  # enough for JSON Lines to go through Arrow


@pytest.mark.parametrize("suffix", [*NESTED, "csv", "tsv"])
@settings(max_examples=15)
@given(
    texts=st.lists(
        st.text('a1é😀 ,;\t\n"\\{') | st.sampled_from(["NA", "null", "2024-01-01"]), min_size=1
    ),
    copies=st.sampled_from([1, MANY]),
    part_size=st.integers(500, 50_000),
)
def test_every_format_gives_its_texts_verbatim(opened, suffix, texts, copies, part_size):
    texts = texts * copies
    source = opened(
        saved([{"id": n, "text": text} for n, text in enumerate(texts)], suffix), quoted=True
    )
    blocks = (b for p in cut_files(source.files, source.source, part_size) for b in p.blocks())
    assert [one for block in blocks for one in block.documents()] == list(filter(None, texts))


@pytest.mark.parametrize("suffix", NESTED)
@pytest.mark.parametrize("copies", [1, MANY])
def test_nested_and_several_columns_and_words(read, suffix, copies):
    row = {
        "translation": {"el": "ναι", "en": "yes"},
        "messages": [{"role": "user", "content": "hi"}, {"role": "bot", "content": "ho"}],
        "words": ["Hello", ",", " world"],
    }
    files = saved([row] * copies, suffix)
    both = read(files, column=["translation.el", "translation.en"])
    assert sorted(both) == ["yes"] * copies + ["ναι"] * copies
    assert read(files, column="messages.content") == ["hi", "ho"] * copies
    assert read(files, column="words") == [["Hello", ",", " world"]] * copies


@pytest.mark.parametrize("suffix", [*NESTED, "csv", "tsv"])
def test_a_wrong_column_lists_those_that_exist(read, suffix):
    for options in ({}, {"column": "txt"}):
        with pytest.raises(
            TokbuildError, match=r"no column `te?xt`(?s:.*)`title`, `body`"
        ) as caught:
            read(saved([{"title": "a", "body": "b"}], suffix), **options)
        assert caught.value.diagnostics[0].key == ("corpus", 0, "column")


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('{"text": null}', "`text` is null"),
        ('{"other": "a"}', "`text` is null or missing"),
        ('{"text": "\\ud83d"}', "`text` holds a lone surrogate"),
        ('{"text": "\\udc00"}', "`text` holds a lone surrogate"),
        ('{"text": 1984}', "`text` holds 1984"),
        ('{"text": ["a", null]}', "`text` holds None"),
        ('{"text": "cut', "not valid JSON"),
        ("{'text': 'a'}", "not valid JSON"),
        ("null", "`text` is null"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
        ('{"text": "caf\xe9"}', "not utf-8"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("before", [1, MANY])
def test_a_bad_record_is_named_by_file_line_and_field(read, line, fault, before):
    content = '{"text": "fine"}\n' * before + f'\n{line}\n{{"text": "fine"}}\n'
    with pytest.raises(TokbuildError, match=rf"{fault}(?s:.*)a.jsonl:{before + 2}\n"):
        read({"a.jsonl": content.encode("latin-1")})


@pytest.mark.parametrize("suffix", NESTED)
def test_nulls_are_refused_unless_skipped(read, suffix):
    files = saved([{"a": {"b": "x"}}] * MANY + [{"a": None}, {"a": {"b": None}}], suffix)
    place = {"jsonl": ":401", "json": ":2002"}.get(suffix, ", row 401")
    with pytest.raises(TokbuildError, match=rf"`a.b` is null(?s:.*)a.{suffix}{place}\n"):
        read(files, column="a.b")
    assert read(files, column="a.b", skip_missing=True) == ["x"] * MANY


@pytest.mark.parametrize(
    "kind",
    [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int8(), pa.string())],
)
def test_every_arrow_string_type(read, kind):
    table = pa.table({"text": pa.array(["a", "", "bé"]).cast(kind)})
    assert read(saved(table, "arrow")) == ["a", "bé"]


def test_bytes_that_are_no_text_are_refused(read):
    with pytest.raises(TokbuildError, match=r"`a.parquet` holds text that is not UTF-8"):
        read(saved([{"text": b"\xff"}], "parquet"))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('["a", "b"]', {}),
        ('{"text": "a"}\n{"text": "b"}', {}),
        ('{\n"text": "a"\n}\n{\n"text": "b"\n}', {}),
        ('{"version": 1, "data": [{"text": "a"}, {"text": "b"}]}', {"column": "data.text"}),
    ],
)
def test_the_shapes_of_json(read, content, options):
    assert read({"a.json": content}, **options) == ["a", "b"]


def test_json_lines_whose_other_fields_are_irregular(read):
    content = '{"text": "a", "x": 1}\n{"x": {"y": NaN}, "text": ["b"]}\n' * MANY
    assert sorted(map(str, read({"a.jsonl": content}))) == ["['b']"] * MANY + ["a"] * MANY


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffid,text\r\n1,"a, b"\r\n2,"c\r\nd"\r\n',
        'ID;Text\n1;a, b\n\n;\n2;"c\nd"',
        'My export\n\nid, text\n1,"a, b",,\nid, text\n2,"c\nd"\n',
        'About,,,Counts\nid,text,x,y\n1,"a, b",2,3\n2,"c\nd",2,3\n',
        'sep=|\ntext|id\na, b|1\n"c\nd"|2\n',
        'text;note\na, b;x\n"c\nd";y\n',
    ],
)
def test_csv_as_people_save_it(read, content):
    assert read({"a.csv": content}) == ["a, b", "c\nd"]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("2,one, two", "has 3"),
        ("2", "has 1"),
        ('2,"open', "quotes"),
        ('2,"Hi" she said', "quotes"),
    ],
)
def test_a_csv_row_that_would_lose_text_is_refused(read, row, fault):
    with pytest.raises(TokbuildError, match=rf"{fault}(?s:.*)a.csv:4\n"):
        read({"a.csv": f'id,text\n1,"two\nlines"\n{row}\n3,fine\n'})


@pytest.mark.parametrize(
    "content",
    ["id,type\n1,text\n2,x", ",type\r\r\n0,text\r\r\n1,x", "a,b\n1,x;text\n"],
)
def test_a_row_that_says_text_is_not_the_header(read, content):
    with pytest.raises(TokbuildError, match="no column `text`"):
        read({"a.csv": content})


def test_a_short_row_is_fine_unless_it_is_half_of_one(read):
    assert read({"a.csv": "id,text,note\n1,a\n2,b,c\n3,d"}) == ["a", "b", "d"]
    with pytest.raises(TokbuildError, match="line break in quotes"):
        read({"a.csv": "id,text,date,score\n1,two\nlines,2024,5"})


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_in_a_file_named_for_json_lines(opened, indent):
    source = opened({"a.jsonl": json.dumps([{"text": "a"}] * MANY, indent=indent)})
    blocks = (b for p in cut_files(source.files, source.source, 999) for b in p.blocks())
    assert [one for block in blocks for one in block.documents()] == ["a"] * MANY


def test_quotes_may_be_text(read):
    assert read({"a.tsv": 'id\ttext\n1\t"Hi" she said\n'}, quoted=False) == ['"Hi" she said']


@pytest.mark.parametrize(("suffix", "delimiter"), [("tsv", "\t"), ("csv", ",")])
def test_stray_quotes_do_not_swallow_rows(read, suffix, delimiter):
    content = 'id|title|text\n1|"Heroes|one\n2|B|two\n3|Single 12"|three'.replace("|", delimiter)
    with pytest.raises(TokbuildError, match=rf"(?s)a.{suffix}:2\n.*`quoted: false`"):
        read({f"a.{suffix}": content})
    assert read(files=f"a.{suffix}", quoted=False) == ["one", "two", "three"]
    assert read(files=f"a.{suffix}", quoted=True) == ["three"]


@pytest.mark.parametrize("between", ["2|B|two", '2|B|say ""two""|n'])
def test_stray_quotes_swallow_no_row_of_a_tsv_whatever_lies_between(read, between):
    content = f'id|title|text|note\n1|"Heroes|one|n\n{between}\n3|Single 12"|three|n'
    with pytest.raises(TokbuildError, match="`quoted: false`"):
        read({"a.tsv": content.replace("|", "\t")})


def test_a_byte_order_mark_between_joined_records_is_named(read):
    with pytest.raises(TokbuildError, match="a byte order mark stands here"):
        read({"a.jsonl": '\ufeff{"text": "a"}\n' * 2})


def test_texts_of_several_lines_are_not_taken_for_rows(read):
    assert read({"a.csv": 'id,text\n1,"Hi\nWell, yes"'}) == ["Hi\nWell, yes"]
    code = ["if a:\n\tb", "c\nd"]
    assert read(saved([{"id": 1, "text": text} for text in code], "tsv")) == code


@pytest.mark.parametrize(
    "rows", ["hello, world,", "hello,world,", "a,b\nhello,world,\nc,d,", "a, b,\nc, d,"]
)
def test_an_empty_surplus_field_may_hide_a_split_text(read, rows):
    with pytest.raises(TokbuildError, match="this row has 3"):
        read({"a.csv": f"text,note\n{rows}"})


def test_a_delimiter_at_the_end_of_every_row(read):
    assert read({"a.csv": "text,note\na,b,\nc,,\nd,e,"}) == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("word\napple\nbanana\n\ntext\nzebra", ["apple", "banana", "text", "zebra"]),
        ("sentence\nhello", ["hello"]),
        ("sep=,\n# Exported today\ntext\nhello", ["hello"]),
        ("sentence,\nhello,", ["hello"]),
        ('sentence\n"a, b\nc, d, e"\nf; g', ["a, b\nc, d, e", "f; g"]),
        ("My export\n\nsentence\nhello", ["hello"]),
        ("My export\nof today\n\ntext\nhello", ["hello"]),
    ],
)
def test_a_single_column(read, content, expected):
    assert read({"a.csv": content}) == expected


@pytest.mark.parametrize("content", ["No header here.\nJust lines.", "Export\nid;body\n1;a"])
def test_a_first_line_that_is_no_header_is_not_dropped(read, content):
    with pytest.raises(TokbuildError, match="no column `text`"):
        read({"a.csv": content})


def test_columns_within_json_in_a_table(read):
    chats = [['{"content": "hi"}', '{"content": "ho", "name": "x"}'], []]
    messages = pa.ListArray.from_arrays([0, 2, 2], pa.array(chats[0], pa.json_()))
    for suffix in ("parquet", "arrow"):
        files = saved(pa.table({"id": ["a", "b"], "messages": messages}), suffix)
        assert read(files, column=["messages.content", "id"]) == ["hi", "ho", "a", "b"]
        with pytest.raises(TokbuildError, match=r"`messages\.content`"):
            read(files, column="messages")
