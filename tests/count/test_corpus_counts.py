import csv
import gzip
import json
import os
import sqlite3
from collections import Counter

import datasets
import pytest

from tests.words import count_corpus
from tokbuild.corpus.parts import FileSpans
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import LocalSource, open_corpus, open_iterable
from tokbuild.count import corpus_counts, counter
from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system import disk_cache, memory

TEXTS = [f'λέξη {number % 37}, "word" w{number}' for number in range(1000)]
WORDS = Counter(" ".join(TEXTS).split())
METASPACE = {"type": "Metaspace", "prepend_scheme": "always"}


def pipeline(**steps):
    steps = {"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": {"type": "BPE"}} | steps
    return TokenizerFile.model_validate(steps)


@pytest.fixture(autouse=True)
def count(tmp_path, monkeypatch):
    """Counts sources in a fresh folder, with a fresh cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TOKBUILD_CACHE", str(tmp_path / "cache"))
    (tmp_path / "a.txt").write_text("\n".join(TEXTS), "utf-8")

    def run(*specs, steps=(), threads=2, **options):
        opened = open_corpus([Source(**spec) for spec in specs or [{"files": "a.txt"}]], tmp_path)
        return count_corpus(opened, pipeline(**dict(steps)), threads=threads, **options)

    return run


@pytest.fixture
def reads(monkeypatch):
    """Cuts files into small parts, and lists each part that is read."""
    seen, blocks = [], FileSpans.blocks
    monkeypatch.setattr(LocalSource, "parts", lambda source: source._cut(2000))
    monkeypatch.setattr(FileSpans, "blocks", lambda part: seen.append(part) or blocks(part))
    return seen


def from_python(texts, steps=(), **options):
    counted = count_corpus([open_iterable(texts)], pipeline(**dict(steps)), threads=2, **options)
    return counted.words.to_dict()


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_counts_at_any_number_of_threads(count, reads, tmp_path, threads):
    (tmp_path / "a.gz").write_bytes(gzip.compress("\r\n".join(TEXTS * 100).encode(), 1))
    counted = count({"files": ["a.txt", "a.gz"]}, threads=threads)
    assert counted.words.to_dict() == {word: 101 * times for word, times in WORDS.items()}
    assert counted.sources[0].bytes == 101 * len("".join(TEXTS).encode())


def test_every_form_of_a_corpus_builds_the_same_file(tmp_path):
    import tokbuild

    def write(name, texts):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8", newline="") as file:
            if path.suffix == ".csv":
                csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
            elif path.suffix == ".jsonl":
                file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
            else:
                file.write("\n".join(texts))
        if path.suffix == ".parquet":
            datasets.Dataset.from_dict({"text": texts}).to_parquet(path)

    def train(source, **options):
        steps = {"pre_tokenizer": "ByteLevel", "model": "BPE", "trainer": {"vocab_size": 330}}
        recipe = tokbuild.Recipe.model_validate({"name": "forms", "corpus": source, **steps})
        return tokbuild.train(recipe, **options).to_str()

    rows = datasets.Dataset.from_dict({"text": TEXTS})
    built = [train("a.txt", corpus=texts) for texts in (iter(TEXTS), rows)]
    for files in (1, 100):
        rows.save_to_disk(f"saved{files}", num_shards=files)
        built.append(train({"dataset": f"saved{files}"}))
        for suffix in ("txt", "jsonl", "csv", "parquet"):
            for index in range(files):
                write(f"{suffix}{files}/{index}.{suffix}", TEXTS[index::files])
            built.append(train(f"{suffix}{files}"))
    assert built == [train("a.txt")] * 12


def test_weights_and_shares(count, tmp_path):
    (tmp_path / "x").write_text("a b")
    (tmp_path / "y").write_text("b c c c")
    counted = count({"files": "x", "weight": 2}, {"files": "y", "weight": 0.5}, {"files": "x"})
    scale = counted.words.scale
    assert counted.words.to_dict() == {"a": 3 * scale, "b": 3.5 * scale, "c": 1.5 * scale}
    assert [(one.label, one.bytes, one.share) for one in counted.sources] == [
        ("x", 3, 0.48), ("y", 7, 0.28), ("x", 3, 0.24),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("content", "fault"),
    [(b"\r\n\n", "`b` holds no text"), (b" \t ", "`b` has no words"), (b"a\n\xe9t\xe9", "b:2\n")],
)
def test_a_source_without_usable_text_is_named(count, tmp_path, content, fault):
    (tmp_path / "b").write_bytes(content)
    with pytest.raises(TokbuildError, match=fault) as caught:
        count({"files": "a.txt"}, {"files": "b"})
    assert caught.value.diagnostics[0].key == ("corpus", 1)


def test_a_wrong_column_shows_before_anything_is_counted(count, tmp_path):
    (tmp_path / "b.csv").write_text("id,body\n1,text")
    with pytest.raises(TokbuildError, match="no column"):
        count({"files": "a.txt"}, {"files": "b.csv"})
    assert not disk_cache.entries()


def test_words_keep_their_boundaries_and_get_no_space(count, tmp_path):
    (tmp_path / "w.jsonl").write_text('{"words": ["Hel", "lo", " world"]}')
    steps, expected = {"pre_tokenizer": METASPACE}, {"Hel": 1, "lo": 1, "▁world": 1}
    assert count({"files": "w.jsonl"}, steps=steps).words.to_dict() == expected
    assert from_python([{"text": ["Hel", "lo", " world"]}], steps) == expected
    split = lambda text: [text[:3], text[3:5], text[5:]]  # noqa: E731
    assert from_python("Hello world", steps, word_splitter=split) == expected


def test_a_word_splitter_uses_no_cache(count):
    count()
    first_letters = count(word_splitter=lambda text: [text[0]])
    assert first_letters.words.to_dict() == {"λ": 1000}
    assert count().words.to_dict() == WORDS


@pytest.mark.parametrize("split", [lambda text: 1 / 0, str.upper, lambda text: [1]])
def test_a_failing_word_splitter_is_reported_with_the_text(count, split):
    with pytest.raises(TokbuildError, match='`word_splitter` failed on "λέξη 0'):
        count(word_splitter=split)


def test_what_python_may_pass(tmp_path):
    assert from_python("one text") == from_python([["one"], ["text"]]) == {"one": 1, "text": 1}
    cursor = sqlite3.connect(":memory:").execute("values ('tied'), ('tied')")
    assert from_python(f"{text} " * 300_000 for (text,) in cursor) == {"tied": 600_000}
    for texts, fault in [
        (["a", None], "null(?s:.*)item 2"),
        (["\ud83d"], "surrogate"),
        ([b"a"], "not a string"),
        ({"text": ["a"]}, "its keys"),
        (tmp_path, "not PosixPath"),
        ([], "no text"),
    ]:
        with pytest.raises(TokbuildError, match=fault):
            from_python(texts)
    with pytest.raises(TokbuildError, match="batch of texts or one text's words"):
        from_python([["a", "b"]], {"pre_tokenizer": METASPACE})


def test_only_what_shapes_words_makes_text_be_read_again(count, reads, tmp_path):
    def is_read(*specs, **steps):
        reads.clear()
        count(*specs, steps=steps)
        return bool(reads)

    assert is_read()
    (tmp_path / "copy.txt").write_bytes((tmp_path / "a.txt").read_bytes())
    assert not is_read({"files": "copy.txt", "weight": 3}, model={"type": "WordLevel"})
    assert count().words.to_dict() == WORDS
    assert is_read(normalizer={"type": "Lowercase"})
    assert is_read(pre_tokenizer={"type": "Whitespace"})
    assert is_read(added_tokens=[{"id": 0, "content": "word"}])
    assert is_read({"files": "a.txt", "sample_by": "document"})
    (tmp_path / "a.txt").write_text("edited")
    assert count().words.to_dict() == {"edited": 1}


@pytest.mark.parametrize("round_bytes", [1, 12_000])
def test_an_interrupted_count_resumes(count, reads, monkeypatch, round_bytes):
    monkeypatch.setattr(counter, "ROUND_BYTES", round_bytes)
    monkeypatch.setattr(corpus_counts, "CHECKPOINT_SECONDS", 0)
    count_parts = corpus_counts.count_parts

    def interrupted(*arguments):
        if len(reads) >= 5:
            raise KeyboardInterrupt
        return count_parts(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(corpus_counts, "count_parts", interrupted)
        count()
    assert count().words.to_dict() == WORDS
    assert sum(part.size for part in reads) == len("\n".join(TEXTS).encode())


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-9], lambda old: old[:-1] + b"?", lambda _: b""]
)
def test_a_damaged_entry_is_counted_again(count, cli, damage):
    count()
    (entry,) = disk_cache.entries()
    whole = entry.path.stat().st_size
    entry.path.write_bytes(damage(entry.path.read_bytes()))
    assert json.loads(cli("cache", "--json").stdout)["counts"] == []
    assert count().words.to_dict() == WORDS
    assert entry.path.stat().st_size == whole


def test_the_cap_removes_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setenv("TOKBUILD_CACHE_SIZE", "2.5kB")
    one, two, three, huge = map(disk_cache.key_of, range(4))
    for key in (one, two):
        disk_cache.save("counts", key, {}, [bytes(1000)])
    os.utime(disk_cache.folder() / f"{two}.counts", (0, 0))
    disk_cache.save("counts", three, {}, [bytes(1000)])
    disk_cache.save("counts", huge, {}, [bytes(3000)])
    assert {entry.path.stem for entry in disk_cache.entries()} == {one, three}


def test_a_cache_that_is_off_or_unwritable_fails_nothing(count, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKBUILD_CACHE_SIZE", "0")
    assert count().words.to_dict() == WORDS
    assert not (tmp_path / "cache").exists()
    monkeypatch.delenv("TOKBUILD_CACHE_SIZE")
    (tmp_path / "cache").write_text("a file")
    assert count().words.to_dict() == WORDS


def test_the_command_shows_and_clears_only_its_own_files(count, cli):
    count()
    (disk_cache.folder() / "notes.txt").write_text("mine")
    assert f"{len(WORDS):,}" in cli("cache").stdout.split("a.txt")[1]
    assert json.loads(cli("cache", "--clear", "--json").stdout)["removed"] > 10_000
    assert [path.name for path in disk_cache.folder().iterdir()] == ["notes.txt"]


def test_counting_stops_while_there_is_memory(count, monkeypatch):
    monkeypatch.setenv("TOKBUILD_MEMORY", "10MB")
    with pytest.raises(TokbuildError, match=r"more memory(?s:.*)max_bytes.*min_word_count"):
        count()


def test_a_limit_on_a_control_group_above_this_one_counts(tmp_path):
    files = {
        "job/memory.max": "1000", "job/memory.stat": "anon 300\nfile 600",
        "job/step/memory.max": "max", "job/step/memory.stat": "anon 300",
        "memory/old/memory.limit_in_bytes": "500", "memory/old/memory.stat": "total_rss 100",
    }  # fmt: skip
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    groups = "0::/job/step\n4:memory:/old\n3:cpu:/old"
    assert memory._room_in_control_groups(groups, tmp_path) == [700, 400]
