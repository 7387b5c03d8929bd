import json
import os
import shutil
import subprocess
import sys

import pytest
from pydantic import ValidationError

from tokbuild.corpus import digests
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import check_corpus, open_corpus
from tokbuild.diagnostics import TokbuildError

TREE = ["b.txt", "a.txt", "[x].txt", "d/c.txt", "d/e/f.md", ".hidden.txt", "d/.git/g.txt"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (".", ["[x].txt", "a.txt", "b.txt", "d/c.txt", "d/e/f.md"]),
        ("*.txt", ["[x].txt", "a.txt", "b.txt"]),
        ("**/*.txt", ["[x].txt", "a.txt", "b.txt", "d/c.txt"]),
        ("d/*", ["d/c.txt", "d/e/f.md"]),
        ("*/*/*.md", ["d/e/f.md"]),
        ("*/**", ["d/c.txt", "d/e/f.md"]),
        ("[x].txt", ["[x].txt"]),
        (".h*", [".hidden.txt"]),
        (["b.txt", "?.txt"], ["b.txt", "a.txt"]),
    ],
)
def test_folders_and_globs(opened, pattern, expected):
    assert [file.name for file in opened(dict.fromkeys(TREE, "x"), files=pattern).files] == expected


def test_a_folder_leaves_out_what_tokbuild_wrote(opened, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKBUILD_CACHE", str(tmp_path / "cache"))
    ours = ["build/r/.tokbuild.json", "build/r/vocab.tsv", "r.yaml", "r.lock", "cache/entry"]
    opened(dict.fromkeys(["a.txt", *ours], "x"), files="a.txt")
    (tmp_path / "loop").symlink_to(tmp_path)
    (source,) = open_corpus([Source(files=["."])], tmp_path, ignore=[tmp_path / "r.yaml"])
    assert [file.name for file in source.files] == ["a.txt"]


def test_check_gives_every_fault_with_its_key(opened, tmp_path):
    opened({"greek.txt": "x", "empty.txt": "", "a.jsonl": "{}"})
    os.mkfifo(tmp_path / "pipe")
    sources = [
        {"files": ["greek.txt", "greke.txt", "*.xz"]},
        {"files": "empty.txt"},
        {"files": "a.jsonl", "sample_by": "document"},
        {"files": "greek.txt", "column": "text"},
        {"files": "pipe"},
        {"dataset": "./absent"},
        {"dataset": "someone/something"},
    ]
    faults = check_corpus([Source(**source) for source in sources], tmp_path, "evaluation")
    assert [fault.key[1:] for fault in faults] == [
        (0, "files", 1), (0, "files", 2), (1, "files"), (2, "sample_by"), (3, "column"),
        (4, "files", 0), (5, "dataset"),
    ]  # fmt: skip
    assert faults[0].help == "did you mean `greek.txt`?"
    assert {fault.key[0] for fault in faults} == {"evaluation"}


@pytest.mark.parametrize(
    "options",
    [
        {"dataset": "both"},
        {"split": "train"},
        {"encoding": "rot13"},
        {"weight": 0},
        *({"max_bytes": size} for size in ("1,5GB", "1.2.3MB", "lots", 0, 1.5, True)),
    ],
)
def test_bad_options(options):
    with pytest.raises(ValidationError):
        Source(files=["a"], **options)


def test_facts_are_the_same_in_a_clone_and_hold_no_absolute_path(opened, tmp_path):
    opened({"one/data/a.txt": "text", "outside/b.txt": "more"})
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    source = Source(files=["data", str(tmp_path / "outside/*.txt")])
    one, two = (open_corpus([source], tmp_path / clone)[0] for clone in ("one", "two"))
    assert one.facts() == two.facts()
    assert list(one.facts()["files"]) == ["data/a.txt", "outside/b.txt"]
    assert one.label == "data, outside/*.txt"


def test_many_files_take_one_line_that_follows_their_content(opened):
    files = {f"d/{number}.txt": "x" for number in range(101)}
    before = opened(files, files="d").facts()
    assert list(before["files"]) == ["d (101 files)"]
    assert opened({"d/7.txt": "y"}, files="d").facts() != before


def test_digests_are_remembered_but_not_past_an_edit(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "_CLOCK_TICK", 0)
    monkeypatch.setattr(digests, "_SEGMENT", 1 << 20)
    before = opened({"a.txt": b"a" * 3_000_000}).facts()
    with monkeypatch.context() as unreadable:
        unreadable.setattr(digests, "_segment", None)
        assert opened(files="a.txt").facts() == before
    status = (tmp_path / "a.txt").stat()
    (tmp_path / "a.txt").write_bytes(b"a" * 2_999_999 + b"b")
    os.utime(tmp_path / "a.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert opened(files="a.txt").facts() != before


def test_a_file_that_changes_after_it_was_found_is_refused(opened, tmp_path):
    source = opened({"a.txt": "one"})
    (tmp_path / "a.txt").write_text("one more")
    with pytest.raises(TokbuildError, match="changed while"):
        source.sample(100)


def test_facts_need_no_heavy_library(opened, tmp_path):
    opened({"a.parquet": "x", "d/state.json": "{}"})
    script = """if True:
        import json, pathlib, sys
        from tokbuild.corpus.sources import Source, open_corpus
        sources = [Source(files="a.parquet"), Source(dataset="d"), Source(dataset="a/b")]
        for source in open_corpus(sources, pathlib.Path(), pins={"a/b": "0" * 40}):
            source.facts()
        print(json.dumps(list(sys.modules)))"""
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert not {"numpy", "pyarrow", "datasets", "huggingface_hub"} & set(loaded)
