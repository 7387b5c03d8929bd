"""A bundle is written whole or not at all, and takes nothing of the user's with it."""

import csv
import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import tokbuild
from tests.projects import BYTE_LEVEL, TEXT
from tokbuild.system import atomic_files

CHANGED = BYTE_LEVEL + "special_tokens: {bos: <s>}\n"


def content(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_config_loads_alike_on_transformers_4_and_5(project):
    project.build(
        """
        pre_tokenizer: {type: ByteLevel, add_prefix_space: true}
        model: BPE
        special_tokens: {bos: <s>, eos: <s>, additional: [<x>]}
        added_tokens: [plain]
        wrapper: {model_max_length: 64}
        """
    )
    assert project.written("tokenizer_config.json") == {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": "<s>",
        "eos_token": "<s>",
        "additional_special_tokens": ["<x>"],
        "add_prefix_space": True,
        "clean_up_tokenization_spaces": False,
        "model_max_length": 64,
        "model_input_names": ["input_ids", "attention_mask"],
        "padding_side": "right",
        "truncation_side": "right",
    }
    assert project.written()["version"] == "1.0"
    assert len(tokbuild.load(project.bundle)) == len(project.written()["model"]["vocab"])


def test_tokens_stay_text_in_the_table_and_the_card(project):
    tokens = ["=1+1", " @x", '"q', "a\tb", "\x1b[2J", "<script>", "a|`b"]
    body = f"special_tokens: {{pad: '<p|`>'}}\nadded_tokens: {json.dumps(tokens)}\n"
    project.build("description: <script>\n" + body + BYTE_LEVEL)
    with (project.bundle / "vocab.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t"))
    escaped = [r"\=1+1", r" \@x", r"\"q", r"a\tb", r"\x1b[2J", "<script>", "a|`b"]
    assert [row[1:] for row in rows[-7:]] == [[cell, "added"] for cell in escaped]
    assert {len(row) for row in rows} == {3}
    assert any(row[1] == " είναι" and row[2].startswith("merge") for row in rows)
    card = (project.bundle / "README.md").read_text(encoding="utf-8")
    assert r"\<script\>" in card
    assert r"| pad | ``<p\|`>`` | 0 |" in card


def test_no_output_holds_an_absolute_path(project):
    project.build(BYTE_LEVEL + f"corpus: {project.folder / 'text.txt'}")
    outputs = [*content(project.bundle).values(), project.recipe.with_suffix(".lock").read_bytes()]
    assert not any(bytes(project.folder) in output for output in outputs)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_interrupted_build_leaves_the_last_bundle(project, monkeypatch, failure):
    project.build(BYTE_LEVEL)
    before, write = content(project.folder / "build"), Path.write_bytes

    def failing(path, data):
        if path.name == "vocab.tsv":
            raise failure
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises((KeyboardInterrupt, tokbuild.TokbuildError)):
        project.build(CHANGED)
    assert content(project.folder / "build") == before


def test_a_failed_check_leaves_the_last_bundle_and_lock(project):
    project.build(BYTE_LEVEL)
    lock = project.recipe.with_suffix(".lock")
    before = content(project.bundle), lock.read_bytes()
    with pytest.raises(tokbuild.TokbuildError):
        project.build(CHANGED + "expect: {max_tokens_per_word: 0.1}")
    assert (content(project.bundle), lock.read_bytes()) == before


def test_the_users_own_files_stay(project):
    project.build(BYTE_LEVEL)
    (project.bundle / "notes").mkdir()
    (project.bundle / "notes" / "todo.txt").write_text("mine")
    assert project.build(CHANGED).tokenizer.token_to_id("<s>") == 0
    assert (project.bundle / "notes" / "todo.txt").read_text() == "mine"


def test_a_folder_of_someone_elses_is_not_overwritten(project):
    project.bundle.mkdir(parents=True)
    (project.bundle / "README.md").write_text("mine")
    with pytest.raises(tokbuild.TokbuildError, match="not written by tokbuild"):
        project.build(BYTE_LEVEL)
    assert content(project.bundle) == {"README.md": b"mine"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("special_tokens_map.json", "{}"),
        ("chat_template.jinja", "old"),
        ("config.json", '{"model_type": "qwen2"}'),
    ],
)
def test_a_file_that_would_override_the_bundle_is_named(project, name, text):
    project.build(BYTE_LEVEL)
    (project.bundle / name).write_text(text)
    with pytest.raises(tokbuild.TokbuildError, match=name):
        project.build()
    assert (project.bundle / name).read_text() == text


WRITER = """
import os, sys
from pathlib import Path
from tokbuild.system import atomic_files

target, version, calls_left, can_exchange = Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])
import filelock
if not can_exchange:
    atomic_files._exchange = lambda first, second: False

def die_in_time(event, arguments):
    global calls_left
    if event in ("open", "os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir"):
        calls_left -= 1
        if calls_left == 0:
            os._exit(9)

sys.addaudithook(die_in_time)
with atomic_files.whole_folder(target) as staging:
    for name in "ab":
        (staging.path / name).write_text(version)
"""


def writer(target, version, calls_left=0, can_exchange=True):
    arguments = [str(target), version, str(calls_left), str(int(can_exchange))]
    return subprocess.Popen([sys.executable, "-c", WRITER, *arguments])


@pytest.mark.parametrize("can_exchange", [True, False])
def test_death_at_any_step_leaves_one_whole_version(tmp_path, can_exchange):
    target = tmp_path / "out"
    writer(target, "0").wait()
    (target / "mine").write_text("kept")
    for step in range(1, 100):
        status = writer(target, str(step), step, can_exchange).wait()
        with (
            pytest.raises(ZeroDivisionError),
            atomic_files.whole_folder(target),
        ):
            raise ZeroDivisionError
        files = content(target)
        assert (files["a"], files["mine"]) == (files["b"], b"kept")
        assert atomic_files.written_files(target)["a"] == atomic_files.file_digest(target / "a")
        assert [name for name in os.listdir(tmp_path) if "lock" not in name] == ["out"]
        if status == 0:
            break
    assert 10 < step < 99


def test_writers_at_once_never_mix_their_files(tmp_path):
    writers = [writer(tmp_path / "out", str(version)) for version in range(4)]
    assert [each.wait() for each in writers] == [0] * 4
    files = content(tmp_path / "out")
    assert files["a"] == files["b"]


@pytest.mark.parametrize("sample_by", ["line", "paragraph"])
def test_line_endings_a_bom_and_threads_change_no_byte(project, sample_by):
    body = BYTE_LEVEL + f"corpus: {{files: text.txt, sample_by: {sample_by}}}"
    text = f"{TEXT}\n" * 3
    forms = [(text, 1), (text.replace("\n", "\r\n"), 2), ("\ufeff" + text, 8)]
    built = [content(project.build(body, text, threads=n).path) for text, n in forms]
    for name in ("tokenizer.json", "tokenizer_config.json", "vocab.tsv", "README.md"):
        assert built[0][name] == built[1][name] == built[2][name]


def test_a_link_among_the_leftovers_brings_nothing_in(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret").write_text("hunter2")
    project.bundle.parent.mkdir()
    for leftover in (".mine.old", ".mine.new"):
        (project.bundle.parent / leftover).symlink_to(outside)
    project.build(BYTE_LEVEL)
    assert "secret" not in os.listdir(project.bundle)
    assert os.listdir(outside) == ["secret"]


def test_an_edited_card_stops_the_build_until_the_recipe_holds_the_text(project):
    project.build(BYTE_LEVEL)
    card = project.bundle / "README.md"
    card.write_bytes(card.read_bytes().replace(b"\n", b"\r\n"))  # as git may, which is no edit
    project.build(CHANGED)
    card.write_bytes(edited := card.read_bytes() + b"\n## Citation\n")
    with pytest.raises(tokbuild.TokbuildError, match=r"card\.text"):
        project.build(force=True)
    assert card.read_bytes() == edited

    card.unlink()
    (project.folder / "more.md").write_text("## Citation\r\n")
    project.build(CHANGED + "card: {license: 'mit: x', text: '*Ours*', text_file: more.md}")
    _, header, text = card.read_text(encoding="utf-8").split("---\n", 2)
    assert yaml.safe_load(header)["license"] == "mit: x"
    assert text.endswith("\n\n*Ours*\n\n## Citation\n")


def test_any_other_edited_file_is_kept_beside_the_new_one(project):
    config = project.build(BYTE_LEVEL).path / "tokenizer_config.json"
    built = config.read_bytes()
    for edit in ("first", "second"):
        config.write_text(edit)
        project.build()
    files = content(project.bundle)
    names = [config.name + ending for ending in ("", ".edited", ".edited.2")]
    assert [files[name] for name in names] == [built, b"first", b"second"]
    assert project.build().up_to_date


def test_nothing_private_is_opened_up(project):
    project.build(BYTE_LEVEL)
    (project.bundle / "notes" / "old").mkdir(parents=True)
    (project.bundle / "notes" / "old" / "todo.txt").write_text("mine")
    modes = {"notes/old": 0o500, "notes": 0o700, "vocab.tsv": 0o600, ".": 0o750}
    modes["../../mine.lock"] = 0o640
    for name, mode in modes.items():
        (project.bundle / name).chmod(mode)
    project.build(CHANGED)
    assert {name: (project.bundle / name).stat().st_mode & 0o777 for name in modes} == modes
    assert sorted(os.listdir(project.bundle.parent)) == [".mine.lock", "mine"]


def test_a_subfolder_of_ours_goes_when_its_files_do(tmp_path):
    for names in (["ours/a", "shared/b"], ["c"]):
        with atomic_files.whole_folder(tmp_path / "out") as staging:
            for name in names:
                atomic_files.write_file(staging.path / name, "ours")
        assert "ours" not in atomic_files.foreign_files(tmp_path / "out")
        (tmp_path / "out/shared/mine").write_text("mine")
    assert sorted(os.listdir(tmp_path / "out")) == [".tokbuild.json", "c", "shared"]
    assert content(tmp_path / "out/shared") == {"mine": b"mine"}
