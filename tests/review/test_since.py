"""A review, played in a real git repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.review.samples import LINES

ROOT = Path(__file__).parents[2]
RECIPE = """\
# Our tokenizer.
corpus: ../data/*.txt
pre_tokenizer: ByteLevel
model: BPE
trainer: {vocab_size: 300}
special_tokens: {bos: <s>, eos: </s>}
wrapper: {chat_template_file: chat.jinja}
"""
CORPUS, MINE = "data/κείμενο 1.txt", "recipes/mine.yaml"


def git(*words):
    settings = "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=0"
    return subprocess.run(["git", *settings, *words], check=True, capture_output=True).stdout


def commit():
    git("add", "--all")
    git("commit", "--message", "Change")


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    import tokbuild

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("origin"))
        git("init", "--initial-branch=main")
        write(CORPUS, "\n".join(LINES))
        write(MINE, RECIPE)
        write("recipes/chat.jinja", "{% for m in messages %}{{ m.content }}{% endfor %}")
        write("training.yaml", "model: {layers: 2}\ntrainer: {epochs: 3}\n")
        write(".gitignore", "build/\n")
        tokbuild.build(MINE)
        commit()
        return Path.cwd()


@pytest.fixture
def clone(origin, tmp_path, monkeypatch):
    git("clone", origin, tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")


@pytest.fixture
def review(cli, clone):
    def run(revision="HEAD"):
        before = files()
        result = cli("diff", "--since", revision, "--json")
        assert result.exit_code == 0, result.stderr
        assert files() == before
        return json.loads(result.stdout)

    return run


def verdicts(report):
    return [(found["recipe"], found["status"], found["verdict"]) for found in report["recipes"]]


def test_other_files_change_no_recipe(review):
    edit("training.yaml", "2", "4")
    write("template.yaml", "model: BPE\ntrainer: {vocab_size: 9}\n")
    assert review() == {"verdict": "identical", "recipes": []}


@pytest.mark.parametrize(
    ("path", "old", "new", "verdict"),
    [
        (MINE, "Our tokenizer", "A better comment", "identical"),
        (MINE, "300", "310", "additive"),
        (MINE, "bos: <s>, eos: </s>", "eos: </s>, bos: <s>", "breaking"),
        (MINE, "model:", "normalizer: NFC\nmodel:", "breaking"),
        ("recipes/chat.jinja", "m.content", "m.role", "breaking"),
        (CORPUS, "This is", "zz " * 50, "breaking"),
    ],
)
def test_a_change_gets_its_verdict_committed_or_not(cli, review, path, old, new, verdict):
    edit(path, old, new)
    assert verdicts(review()) == [(MINE, "changed", verdict)]
    commit()
    assert verdicts(review("HEAD~1")) == [(MINE, "changed", verdict)]
    os.chdir("data")
    gate = cli("diff", "--since", "HEAD~1", "--fail-on", "breaking")
    assert (gate.exit_code, gate.stdout.split("\n")[0]) == (
        verdict == "breaking",
        f"{MINE}: {verdict}",
    )


def test_an_extension_is_additive(review, origin):
    shutil.copytree(origin / "build/mine", "released")
    write("recipes/more.yaml", "base: ../released\n")
    commit()
    extension = "corpus: ../data\nextend: {new_tokens: 9, words: [δοκιμή]}\nadded_tokens: [café]"
    edit("recipes/more.yaml", "\n", f"\n{extension}\n")
    [found] = review()["recipes"]
    assert found["verdict"] == "additive"
    assert " δοκιμή" in dict(found["difference"]["tokens"]["added"])


def test_an_edited_corpus_line_fails_the_locked_build(cli, clone):
    assert cli("build", MINE, "--locked").exit_code == 0
    assert git("status", "--porcelain") == b""
    edit(CORPUS, "small", "short")
    result = cli("build", MINE, "--locked")
    assert result.exit_code == 1
    assert "κείμενο 1.txt" in result.stderr


def test_new_deleted_and_moved_recipes(review):
    write("recipes/second.yaml", RECIPE)
    assert verdicts(review()) == [("recipes/second.yaml", "new", "additive")]
    Path("recipes/second.yaml").unlink()
    git("mv", MINE, "recipes/moved.yaml")
    assert verdicts(review()) == [("recipes/moved.yaml", "changed", "identical")]
    Path("recipes/moved.yaml").unlink()
    assert verdicts(review()) == [(MINE, "deleted", "breaking")]


@pytest.mark.parametrize("has_lock", [True, False])
def test_a_file_that_joins_the_corpus_was_not_in_the_old_one(review, has_lock):
    if not has_lock:
        git("rm", "recipes/mine.lock")
        commit()
    write("data/more.txt", "zz " * 50)
    [found] = review()["recipes"]
    assert "zz" in dict(found["difference"]["tokens"]["added"])


def test_a_corpus_that_git_does_not_track(cli, review):
    write(".gitignore", "build/\ndata/\n")
    git("rm", "--cached", CORPUS)
    commit()
    assert review()["recipes"] == []
    edit(MINE, "300", "310")
    assert review()["verdict"] == "additive"
    git("restore", MINE)

    edit(CORPUS, "12", "12\n")  # the lock shows that this gives the same tokenizer
    assert verdicts(review()) == [(MINE, "changed", "identical")]
    assert cli("build", MINE).exit_code == 0
    edit(CORPUS, "This is", "zz " * 50)
    assert "zz" in dict(review()["recipes"][0]["difference"]["tokens"]["added"])
    shutil.rmtree("build")
    [found] = review()["recipes"]
    assert found["verdict"] == "breaking"
    assert "κείμενο 1.txt` has changed" in found["obstacle"]


def test_an_absolute_path_into_the_repository_is_read_as_it_was(review):
    edit(MINE, "../data", os.path.abspath("data"))
    git("rm", "recipes/mine.lock")
    commit()
    edit(CORPUS, "This is", "zz " * 50)
    assert "zz" in dict(review()["recipes"][0]["difference"]["tokens"]["added"])


def test_a_lock_that_the_same_inputs_no_longer_give_is_not_called_identical(review):
    edit("recipes/mine.lock", '"tokenizer.json" = "sha256:', '"tokenizer.json" = "sha256:0')
    commit()
    git("restore", "--source=HEAD~1", "recipes/mine.lock")
    [found] = review()["recipes"]
    assert found["verdict"] == "breaking"
    assert "other output" in found["obstacle"]


def test_a_recipe_that_was_committed_without_a_build_is_still_compared(review):
    edit(MINE, "300", "305")
    commit()
    edit(MINE, "305", "310")
    assert len(review()["recipes"][0]["difference"]["tokens"]["added"]) == 5


def test_faults_are_explained(cli, clone, tmp_path):
    for revision in ("nowhere", "--output=x"):
        assert "is a branch, tag or commit" in cli("diff", f"--since={revision}").stderr
    edit(MINE, "trainer", "trainre")
    result = cli("diff", "--since", "HEAD")
    assert result.exit_code == 1
    assert f"{MINE}:5" in result.stderr
    os.chdir(tmp_path)
    assert "in a git repository" in cli("diff", "--since", "HEAD").stderr


def run_in_shell(script, **environment):
    path = os.pathsep.join([os.path.abspath("../bin"), os.path.dirname(sys.executable)])
    environment |= {"PATH": path + os.pathsep + os.environ["PATH"]}
    return subprocess.run(["bash", "-ec", script], env=os.environ | environment).returncode


def test_another_clone_writes_the_same_lock(origin, clone, tmp_path):
    Path("recipes/mine.lock").unlink()
    for path in (CORPUS, MINE):
        os.utime(path, (1e9, 1e9))
    elsewhere = {"LC_ALL": "C", "TZ": "Asia/Tokyo", "TOKBUILD_CACHE": str(tmp_path / "cache")}
    assert run_in_shell("cd recipes; tokbuild build ./mine.yaml --threads 7", **elsewhere) == 0
    assert Path("recipes/mine.lock").read_bytes() == (origin / "recipes/mine.lock").read_bytes()


def test_the_documented_workflow_comments_and_then_fails(cli, clone, tmp_path):
    guide = (ROOT / "docs/review.md").read_text(encoding="utf-8")
    workflow = yaml.safe_load(re.search(r"```yaml\n(name: .*?)```", guide, re.DOTALL)[1])
    assert workflow["jobs"]["review"]["steps"][0]["with"]["lfs"] is True
    _install, *steps = [
        step["run"] for step in workflow["jobs"]["review"]["steps"] if "run" in step
    ]
    write("../bin/gh", '#!/bin/sh\ncat review.md > "$POSTED"\n')
    os.chmod("../bin/gh", 0o755)
    edit(MINE, "model:", "normalizer: NFC\nmodel:")
    assert cli("build", MINE).exit_code == 0
    commit()
    outputs = {name: str(tmp_path / name) for name in ("POSTED", "GITHUB_STEP_SUMMARY")}
    statuses = [run_in_shell(step, GITHUB_BASE_REF="main", **outputs) for step in steps]
    assert statuses == [0, 0, 1, 0]
    for path in outputs.values():
        assert Path(path).read_text(encoding="utf-8").startswith(f"### `{MINE}`: breaking")


def test_the_hooks_pass_a_sound_recipe_and_stop_a_broken_one(cli, clone):
    check, locked = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    assert re.search(check["files"], MINE)
    assert (locked["always_run"], locked["pass_filenames"]) == (True, False)
    commands = [[*check["entry"].split()[1:], MINE], locked["entry"].split()[1:] + locked["args"]]
    assert [cli(*command).exit_code for command in commands] == [0, 0]
    edit("recipes/chat.jinja", "m.content", "m.content | trim")
    assert [cli(*command).exit_code for command in commands] == [0, 1]
    edit(MINE, "BPE", "PBE")
    assert [cli(*command).exit_code for command in commands] == [1, 1]


@pytest.mark.parametrize("is_built", [False, True])
def test_a_recipe_changes_with_the_recipe_of_its_base(cli, review, is_built):
    edit(MINE, "wrapper: {chat_template_file: chat.jinja}", "")
    git("rm", "recipes/mine.lock")
    write("recipes/more.yaml", "base: ../build/mine\nadded_tokens: [more]\n")
    assert not is_built or cli("build", "recipes/more.yaml", MINE).exit_code == 0
    commit()
    assert review()["recipes"] == []
    edit(MINE, "300", "310")
    report = review()
    assert [found["verdict"] for found in report["recipes"]] == ["additive", "breaking"]
    difference = report["recipes"][1]["difference"]
    assert difference["tokens"]["moved"] == [["more", 300, 310]]
    assert f"{MINE}, the recipe of its base" in difference["cause"]["files"]


@pytest.mark.parametrize(
    ("link", "target"), [("data", "texts"), ("data/a.txt", "../texts/κείμενο 1.txt")]
)
def test_a_corpus_behind_a_link_and_no_lock(review, link, target):
    git("rm", "recipes/mine.lock")
    git("mv", "data", "texts")
    write("other/κείμενο 1.txt", "\n".join([*LINES, "yy " * 50]))
    Path(link).parent.mkdir(exist_ok=True)
    os.symlink(target, link)
    commit()
    assert review()["recipes"] == []
    edit("texts/κείμενο 1.txt", "This is", "zz " * 50)
    assert "zz" in dict(review()["recipes"][0]["difference"]["tokens"]["added"])
    git("restore", "texts")
    os.unlink(link)
    os.symlink(target.replace("texts", "other"), link)
    assert "yy" in dict(review()["recipes"][0]["difference"]["tokens"]["added"])


def test_the_cause_is_the_keys_and_files_that_changed(review):
    edit(MINE, "bos: <s>, eos: </s>", "eos: </s>, bos: <s>")
    edit(MINE, "corpus: ../data/*.txt", "corpus: [chat.jinja, ../data/*.txt]")
    edit(CORPUS, "small", "short")
    cause = review()["recipes"][0]["difference"]["cause"]
    assert [(key["key"], key["old"], key["new"]) for key in cause["keys"]] == [
        ("corpus.0", None, {"files": ["chat.jinja"]}),
        ("special_tokens (their order)", ["bos", "eos"], ["eos", "bos"]),
    ]
    assert cause["files"][f"../{CORPUS}"] == "different"


def test_compare_shows_the_old_beside_the_new(cli, clone, tmp_path):
    edit(MINE, "300", "320")
    result = cli("compare", "--since", "HEAD", "--html", tmp_path / "page.html", "--json")
    results = json.loads(result.stdout)["recipes"][MINE]["corpora"][0]["results"]
    assert [(r["tokenizer"], r["vocab_size"]) for r in results] == [("at HEAD", 300), ("now", 320)]
    old, new = (result["figures"]["bytes_per_token"] for result in results)
    first_table = (tmp_path / "page.html").read_text(encoding="utf-8").split("</table>")[0]
    assert f"{new:.3f} ({new / old - 1:+.1%})" in first_table


def test_parallel_text_is_read_as_it_was(review):
    write("parallel/en.txt", LINES[2])
    write("parallel/el.txt", LINES[0])
    sources = [{"files": f"../parallel/{name}.txt"} for name in ("en", "el")]
    sources = [source | {"parallel": source["files"]} for source in sources]
    edit(MINE, "../data/*.txt", json.dumps(sources))
    edit(MINE, "300", "270")
    git("rm", "recipes/mine.lock")
    commit()
    edit(MINE, "270", "275")
    effect = review()["recipes"][0]["difference"]["sample"]
    assert sum(effect["old_parity"]["tokens"].values()) == effect["old"]["tokens"]
    assert effect["new_parity"] != effect["old_parity"]
