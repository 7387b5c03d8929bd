import gzip

import pytest

from tests.corpus.samples import content_of
from tokbuild.corpus.held_out import refuse_overlap
from tokbuild.diagnostics import TokbuildError

LINES = [f"held out {number}" for number in range(999)]
TEST = "".join(f"{line}\n" for line in LINES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data/other name.md", TEST),
        ("data/test.txt.gz", gzip.compress(TEST.encode())),
        ("data/old/test.txt", "\ufeff" + TEST.replace("\n", "\r\n")),
        ("data/test.jsonl", content_of([{"text": line} for line in LINES], "jsonl")),
    ],
    ids=["renamed", "compressed", "windows", "converted"],
)
def test_a_copy_is_refused_until_it_is_excluded(opened, name, content):
    evaluation = [opened({"test.txt": TEST}, sample_by="paragraph")]
    corpus = opened({"data/train.txt": "other", name: content}, files="data")
    with pytest.raises(TokbuildError, match=f"(?s)`test.txt` is held out.*`exclude: {name}`"):
        refuse_overlap([corpus], evaluation)
    refuse_overlap([opened(files="data", exclude=name)], evaluation)


def test_any_path_to_the_file_is_refused(opened, tmp_path):
    corpus = opened({"data/train.txt": "other", "data/test.txt": TEST}, files="data")
    (tmp_path / "link").symlink_to("data/test.txt")
    for path in ("data/test.txt", "data/../data/t*t.txt", "link", str(tmp_path / "data/test.txt")):
        with pytest.raises(TokbuildError, match="is held out"):
            refuse_overlap([corpus], [opened(files=path)])
    with pytest.raises(TokbuildError, match="is held out"):
        refuse_overlap([opened(dataset="data", split="test")], [opened(files="link")])
    refuse_overlap([opened(dataset="data")], [opened(files="link")])


def test_files_that_only_start_alike_or_are_empty_are_no_copies(opened):
    files = {"a/x.txt": TEST + "a", "b/x.txt": TEST + "b", "a/0": "\n", "b/0": "\n"}
    refuse_overlap([opened(files, files="a")], [opened(files="b")])


def test_another_column_of_the_same_file_is_other_text(opened):
    corpus = opened({"a.csv": "el,en,fr\nναι,yes,oui"}, column=["el", "en"])
    refuse_overlap([corpus], [opened(files="a.csv", column="fr")])
    with pytest.raises(TokbuildError, match="is held out"):
        refuse_overlap([corpus], [opened(files="a.csv", column="EN")])


def test_the_parallel_text_of_an_evaluation_source_is_held_out_too(opened):
    corpus = opened({"data/train.txt": "other", "data/dev.txt": TEST}, files="data")
    evaluation = opened({"test.txt": "unseen"}, files="test.txt", parallel="data/dev.txt")
    with pytest.raises(TokbuildError, match=r"dev.txt` is held out"):
        refuse_overlap([corpus], [evaluation])
