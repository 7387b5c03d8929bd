"""The lock says what moved, and an unchanged recipe is not built again."""

import hashlib
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tokbuild
from tests.projects import BYTE_LEVEL, TEXT
from tests.review.samples import byte_bpe, saved

SIZED = BYTE_LEVEL + "trainer: {vocab_size: 270}\n"


@pytest.fixture
def lock(project):
    project.build(SIZED)
    return project.recipe.with_suffix(".lock")


def test_the_lock_is_toml_with_the_digest_of_the_output(project, lock):
    facts = tomllib.loads(lock.read_text(encoding="utf-8"))
    digest = hashlib.sha256((project.bundle / "tokenizer.json").read_bytes()).hexdigest()
    assert (facts["format"], facts["output"]["tokenizer.json"]) == (2, f"sha256:{digest}")
    assert list(facts["sources"]) == ["text.txt"]


def test_a_comment_changes_nothing(project, lock):
    before = lock.read_bytes()
    assert project.build("# a remark\n" + SIZED, locked=True).up_to_date
    assert not project.build(force=True).up_to_date
    assert lock.read_bytes() == before


@pytest.mark.parametrize(
    ("body", "text", "words"),
    [
        (SIZED.replace("270", "271"), TEXT, "the recipe changed: `trainer.vocab_size` from 270 to"),
        ("normalizer: NFC\n" + SIZED, TEXT, "the recipe changed: `normalizer.type` is new"),
        (SIZED, TEXT + "one more line", "a source changed: `text.txt`"),
    ],
    ids=["size", "pipeline", "corpus"],
)
def test_locked_says_what_moved_and_writes_nothing(project, lock, body, text, words):
    before = lock.read_bytes(), project.written()
    with pytest.raises(tokbuild.TokbuildError, match=words):
        project.build(body, text, locked=True)
    assert (lock.read_bytes(), project.written()) == before
    assert not project.build().up_to_date
    assert lock.read_bytes() != before[0]


def test_locked_notices_another_output(project, lock):
    lock.write_bytes(lock.read_bytes().replace(b"sha256:", b"sha256:0"))
    with pytest.raises(tokbuild.TokbuildError, match="the output changed"):
        project.build(locked=True)


def test_a_missing_lock_fails_locked_and_is_otherwise_written_again(project, lock):
    before = lock.read_bytes()
    lock.unlink()
    with pytest.raises(tokbuild.TokbuildError, match="needs a lock"):
        project.build(locked=True)
    assert not lock.exists()
    assert project.build().up_to_date
    assert lock.read_bytes() == before


def test_a_lock_checked_out_on_windows_holds(project, lock):
    lock.write_bytes(saved := b"\xef\xbb\xbf" + lock.read_bytes().replace(b"\n", b"\r\n"))
    assert project.build(locked=True).up_to_date
    project.build()
    assert lock.read_bytes() == saved


@pytest.mark.parametrize(
    ("text", "words"), [("<<<<<<< HEAD\n", "damaged"), ("format = 3\n", "upgrade tokbuild")]
)
def test_an_unreadable_lock_is_replaced_only_on_request(project, lock, text, words):
    before = lock.read_bytes()
    lock.write_text(text)
    with pytest.raises(tokbuild.TokbuildError, match=words):
        project.build()
    project.build(update=True)
    assert lock.read_bytes() == before


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "vocab.tsv"])
def test_an_edited_or_missing_file_is_not_up_to_date(project, lock, name):
    path = project.bundle / name
    before = path.read_bytes()
    for damage in (lambda: path.write_bytes(before + b" "), path.unlink):
        damage()
        assert not project.build().up_to_date
        assert path.read_bytes() == before


def test_what_the_lock_leaves_out_still_causes_a_build(project, lock):
    assert not project.build("description: new\n" + SIZED).up_to_date
    assert not project.build(SIZED + "special_tokens: {bos: <a>, eos: <b>}").up_to_date
    assert not project.build(SIZED + "special_tokens: {eos: <b>, bos: <a>}").up_to_date


def test_texts_from_python_are_always_built_and_touch_no_lock(project, lock):
    before = lock.read_bytes()
    other = project.build(corpus=["quite another text, with other words in it"])
    assert (other.up_to_date, lock.read_bytes()) == (False, before)
    assert not project.build().up_to_date


@pytest.mark.parametrize("command", ["check", "build"])
def test_quick_commands_load_no_heavy_library(project, lock, command):
    run = [sys.executable, "-X", "importtime", "-m", "tokbuild", command, "mine.yaml"]
    done = subprocess.run(run, cwd=project.folder, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in loaded
    assert not loaded & {"numba", "numpy", "pyarrow", "transformers"}


def test_an_edit_is_seen_in_either_of_two_files_of_one_name(project, tmp_path_factory):
    first, second = (tmp_path_factory.mktemp("texts") / "train.txt" for _ in range(2))
    first.write_text("one")
    second.write_text("two")
    project.build(BYTE_LEVEL + f"corpus: [{first}, {second}]")
    for path in (first, second):
        path.write_text(f"edited in {path.parent.name}")
        assert not project.build().up_to_date


def test_a_figure_that_was_edited_fails_locked(project, lock):
    lock.write_bytes(lock.read_bytes().replace(b'".tokens = ', b'".tokens = 1'))
    with pytest.raises(tokbuild.TokbuildError, match=r"a figure changed: `text\.txt\.tokens`"):
        project.build(locked=True)


def convert_line_ends(folder):
    """As a clone with `core.autocrlf=true` has them."""
    shutil.rmtree(folder / "build")
    for path in filter(Path.is_file, folder.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def test_a_clone_with_other_line_ends_has_the_same_lock(project):
    (project.folder / "many").mkdir()
    for number in range(101):  # more than a lock lists one by one
        (project.folder / "many" / f"{number}.txt").write_text(f"text {number}\nand more\n")
    (project.folder / "card.md").write_text("Ours.\n")
    saved(byte_bpe(), project.folder / "base.json")
    body = "base: base.json\ncorpus: [text.txt, many]\nextend: {new_tokens: 5}\n"
    body += "evaluation: [{files: a, parallel: a}, {files: b, parallel: b}]\n"
    for name in "ab":
        (project.folder / name).write_text(f"{name}\nheld out\n")
    project.build(body + "card: {text_file: card.md}")
    lock = project.recipe.with_suffix(".lock")
    before = lock.read_bytes()
    convert_line_ends(project.folder)
    project.build(locked=True)
    lock.unlink()
    project.build()
    assert lock.read_bytes() == before


def test_line_ends_that_change_the_tokenizer_are_named_as_the_cause(project):
    project.build(BYTE_LEVEL + "corpus: {files: text.txt, sample_by: document}", "a\n\n\nb\n" * 9)
    convert_line_ends(project.folder)
    with pytest.raises(tokbuild.TokbuildError, match="-text"):
        project.build(locked=True)
