import json
import os
import shutil
import subprocess
import sys

import pytest
from pydantic import ValidationError

from tests.corpus.samples import documents_of
from tokbuild.corpus import digests
from tokbuild.corpus.inventory import source_notes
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


def names(source):
    return [file.name for file in source.files]


def test_links_neither_hide_a_file_nor_double_it(opened, tmp_path):
    opened({"d/v1/train/a.txt": "a", "d/v2/train/b.txt": "b"})
    (tmp_path / "d/latest").symlink_to("v2")
    (tmp_path / "d/v1/again.txt").symlink_to("train/a.txt")
    assert names(opened(files="d/**/v*/train/*.txt")) == ["d/v1/train/a.txt", "d/v2/train/b.txt"]
    for patterns in ("d", "d/*/**/*.txt", ["d/v1", "d/v2", "d/latest"]):
        assert sorted(documents_of(opened(files=patterns))) == ["a", "b"]


@pytest.mark.parametrize("target", ["gone.txt", "link.txt"])
def test_a_broken_link_is_named(opened, tmp_path, target):
    opened({"d/a.txt": "a"})
    (tmp_path / "d/link.txt").symlink_to(target)
    for pattern in ("d", "d/link.txt"):
        with pytest.raises(TokbuildError, match=f"`d/link.txt` is a broken link to `{target}`"):
            opened(files=pattern)
    assert names(opened(files="d", exclude="link.txt")) == ["d/a.txt"]


@pytest.mark.parametrize(
    ("exclude", "left_out"),
    [
        ("*.md", ["d/e/f.md"]),
        ("c.txt", ["d/c.txt"]),
        ("e/", ["d/e/f.md"]),
        ("d/*.txt", ["d/c.txt"]),
        ("./?.txt", ["a.txt", "b.txt"]),
        (["**/[a-b].txt", "[x].txt", "*.none"], ["[x].txt", "a.txt", "b.txt"]),
        ("{root}/d", ["d/c.txt", "d/e/f.md"]),
    ],
)
def test_exclude(opened, tmp_path, exclude, left_out):
    every = names(opened(dict.fromkeys(TREE, "x"), files="."))
    exclude = exclude.format(root=tmp_path) if isinstance(exclude, str) else exclude
    assert names(opened(files=".", exclude=exclude)) == [n for n in every if n not in left_out]


def test_an_exclude_that_leaves_nothing_is_refused(opened):
    with pytest.raises(TokbuildError, match="only files"):
        opened({"d/test.txt": "x"}, files="d", exclude="*")


def test_an_exclude_that_misses_only_warns_as_a_clone_lacks_ignored_files(opened):
    [note] = source_notes([opened({"d/test.txt": "x"}, files="d", exclude=["drafts", "*.md"])])
    assert note.severity == "warning" and "names `drafts`" in note.message


def test_backups_are_passed_over_unless_asked_for(opened):
    backups = ["a.txt~", "#a.txt#", "b.bak", "a.txt.orig"]
    source = opened(dict.fromkeys(["a.txt", "test.orig", "C#", *backups], "x"), files=".")
    assert (names(source), source.passed_over) == (["C#", "a.txt", "test.orig"], {"backups": 4})
    assert names(opened(files=["*.bak", "a.txt~"])) == ["b.bak", "a.txt~"]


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
