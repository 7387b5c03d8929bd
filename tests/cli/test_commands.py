"""`init`, `check` and `build` as a user runs them."""

import json
import lzma
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tokbuild
from tests.projects import BYTE_LEVEL
from tokbuild.recipe.starters import TEMPLATES

GREEK = lzma.decompress((Path(__file__).parents[2] / "recipes/data/greek-test.txt.xz").read_bytes())


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)


def test_init_then_build_is_the_whole_job(cli):
    Path("my text.txt").write_bytes(GREEK)
    assert cli("init", "mine", "--corpus", "my text.txt").exit_code == 0
    built = cli("build", "mine.yaml")
    assert (built.exit_code, built.stdout.splitlines()[0]) == (0, "Built build/mine: 4,000 tokens")
    assert "tokens per word" in built.stdout
    assert "Counting my text.txt" in built.stderr
    assert cli("build", "mine.yaml").stdout == "build/mine is up to date\n"
    assert "exists already" in cli("init", "mine").stderr


@pytest.mark.parametrize("template", TEMPLATES)
def test_every_template_builds_as_it_stands(cli, template):
    assert cli("init", "mine", "--template", template).exit_code == 0
    assert cli("build", "mine.yaml").exit_code == 0
    assert template in cli("init", "--help").stdout


@pytest.mark.parametrize(
    ("text", "sample_by"),
    [
        ("hi", "line"),
        (Path(textwrap.__file__).read_text(), "document"),
        (
            "\n\n".join(textwrap.fill(line) for line in GREEK.decode().splitlines()[:300]),
            "paragraph",
        ),
    ],
    ids=["tiny", "code", "wrapped"],
)
def test_init_suits_the_recipe_to_the_corpus(cli, text, sample_by):
    Path("text").write_text(text, encoding="utf-8")
    assert cli("init", "sub/mine", "--corpus", "text").exit_code == 0
    recipe = tokbuild.Recipe.from_file("sub/mine.yaml")
    assert recipe.corpus[0].sample_by == sample_by
    assert tokbuild.train(recipe).get_vocab_size() == recipe.trainer.vocab_size


def test_init_from_a_tokenizer_builds_the_same_one_also_with_its_pipeline_uncommented(cli, project):
    template = "post_processor: {type: TemplateProcessing, single: <s> $A}\n"
    project.build(BYTE_LEVEL + template + "special_tokens: {bos: <s>}\nadded_tokens: [café]")
    assert cli("init", "copy", "--from", "build/mine").exit_code == 0
    head, heading, pipeline = Path("copy.yaml").read_text(encoding="utf-8").partition("base's.\n")
    for shown in (pipeline, pipeline.replace("# ", "")):
        Path("copy.yaml").write_text(head + heading + shown, encoding="utf-8")
        assert cli("build", "copy.yaml").exit_code == 0
        assert json.loads(Path("build/copy/tokenizer.json").read_bytes()) == project.written()


def test_one_bad_recipe_does_not_stop_the_others(cli, project):
    project.write(BYTE_LEVEL)
    Path("bad.yaml").write_text("model: BEP\n")
    done = cli("build", "bad.yaml", "mine.yaml", "--json")
    bad, good = json.loads(done.stdout)["builds"]
    assert (done.exit_code, bad["ok"], good["ok"]) == (1, False, True)
    assert bad["diagnostics"][0]["location"]["line"] == 1
    assert all(check["passed"] for check in good["checks"])


def test_two_recipes_cannot_share_a_bundle(cli, project):
    Path("twin.yaml").write_text("name: mine\n" + project.write(BYTE_LEVEL).read_text())
    assert "another `name`" in cli("build", "mine.yaml", "twin.yaml").stderr


def test_check_annotates_a_pull_request(cli, project):
    project.write('"a\\n::warning::%": 1\n' + BYTE_LEVEL)
    done = cli("check", "mine.yaml", "--format", "github")
    assert done.exit_code == 1
    assert done.stdout.startswith(
        "::error file=mine.yaml,line=1,col=1::unknown key `a\\n::warning::%25`"
    )
    assert done.stdout.count("\n") == 1


def test_exit_status_tells_faults_from_wrong_usage(cli, project):
    assert cli("check", project.write(BYTE_LEVEL)).exit_code == 0
    assert cli("check", "absent.yaml").exit_code == 1
    assert cli("check").exit_code == 2
    assert cli("--version").stdout == f"tokbuild {tokbuild.__version__}\n"


def command(*words, **environment):
    run = [sys.executable, "-m", "tokbuild", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(run, env=os.environ | environment, **pipes)


def test_a_recipe_that_needs_the_hub_can_be_passed_over(project):
    project.write("base: nobody/nothing")
    done = command("build", "mine.yaml", "--skip-unreachable", HF_HUB_OFFLINE="1")
    assert b"passed over mine.yaml" in done.communicate()[1]
    assert done.returncode == 0


def test_an_ascii_locale_and_a_closed_pipe_give_no_traceback(project):
    project.build(BYTE_LEVEL)
    plain = command("vocab", "build/mine", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert " είναι" in plain.communicate()[0].decode()
    with command("vocab", "build/mine") as cut:
        cut.stdout.close()
        assert cut.stderr.read() == b""


def test_a_panic_in_the_library_shows_only_as_a_diagnostic(project):
    project.write("pre_tokenizer: {type: Split, pattern: {Regex: '(a+)+$'}}\nmodel: BPE")
    command = [sys.executable, "-m", "tokbuild", "check", "mine.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr[:6]) == (1, "error:")
    assert "backtracks" in done.stderr
    assert "panicked" not in done.stderr


def test_the_real_command_reads_a_data_set(project):
    Path("data").mkdir()
    Path("data/train.jsonl").write_text('{"text": "hello"}\n')
    project.write(BYTE_LEVEL + "corpus: {dataset: data}")
    command = [sys.executable, "-m", "tokbuild", "build", "mine.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "hello" in project.written()["model"]["vocab"]
