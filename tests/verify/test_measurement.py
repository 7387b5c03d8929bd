"""One sample and one set of figures, with a row for each source, wherever they are shown."""

import json
import random
import tomllib

import pytest

import tokbuild
from tests.projects import BYTE_LEVEL, Project
from tests.review.samples import LINES, byte_bpe, file_of, saved
from tokbuild.corpus import sampling
from tokbuild.corpus.sources import open_path
from tokbuild.verify.figure_names import shown
from tokbuild.verify.measurement import measure_sample, take_sample
from tokbuild.verify.metrics import Meter, measure

TEXTS = {
    "en.txt": "\n".join(LINES[2:4]),
    "el.txt": "\n".join(LINES[:2]),
    "en-test.txt": "This text is what tokens are for.\nIt is small.",
    "el-test.txt": "Αυτό το κείμενο είναι καλό.\nΕίναι μικρό.",
}
HELD_OUT = ["en-test.txt", "el-test.txt"]
RECIPE = f"""{BYTE_LEVEL}trainer: {{vocab_size: 290}}
corpus: [{{files: en.txt, weight: 1}}, el.txt]
evaluation:
  - {{files: en-test.txt, parallel: en-test.txt}}
  - {{files: el-test.txt, parallel: el-test.txt}}
"""


def with_texts(project):
    for name, text in TEXTS.items():
        (project.folder / name).write_text(text, encoding="utf-8")
    return project


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A recipe, and old.yaml, in which English weighs less."""
    project = with_texts(Project(tmp_path_factory.mktemp("project")))
    (project.folder / "old.yaml").write_text(RECIPE)
    return project.build(RECIPE.replace("weight: 1", "weight: 60"))


@pytest.fixture
def run(cli, built, monkeypatch):
    monkeypatch.chdir(built.path.parents[1])
    return cli


def test_every_command_has_the_same_figures_for_each_source(run, built):
    def data(*words):
        return json.loads(run(*words, "--json").stdout)

    given = [word for name in HELD_OUT for word in ("--corpus", name)]
    expected = data("build", "mine.yaml")["builds"][0]["measurement"]
    for name in HELD_OUT:
        tokens = sum(len(built.tokenizer.encode(line)) for line in TEXTS[name].split("\n"))
        assert expected["sources"][name]["tokens"] == tokens
        assert expected["parity"]["tokens"][name] == tokens
    assert expected["total"]["tokens"] == sum(own["tokens"] for own in expected["sources"].values())

    lock = tomllib.loads((built.path.parents[1] / "mine.lock").read_text(encoding="utf-8"))
    assert lock["figures"].items() >= expected["total"].items()
    assert all(lock["by_source"][n].items() <= expected["sources"][n].items() for n in HELD_OUT)
    assert lock["parallel"] == expected["parity"]

    for options in ([], given):
        effect = data("diff", "old.yaml", "mine.yaml", *options)["sample"]
        assert effect["new"] == expected["total"]
        assert {name: own["new"] for name, own in effect["sources"].items()} == expected["sources"]
        compared = data("compare", "mine.yaml", *options)
        assert compared["total"]["mine.yaml"] == expected["total"]
        by_source = {each["corpus"]: each["results"][0]["figures"] for each in compared["corpora"]}
        assert by_source == expected["sources"]
    compared = data("compare", "build/mine", "--parallel", "*-test.txt")
    assert compared["parallel"]["build/mine"] == expected["parity"]


def test_a_figure_has_one_name_and_format(run, built):
    greek = built.report.measurement.sources["el-test.txt"]
    assert greek.byte_fallback_rate > 0
    verified = run("verify", "build/mine", "--corpus", "el-test.txt", "--corpus", "en-test.txt")
    assert "en-test.txt" in verified.stdout
    for output in (
        (built.path / "README.md").read_text(encoding="utf-8"),
        verified.stdout,
        run("compare", "mine.yaml").stdout,
        run("diff", "old.yaml", "mine.yaml").stdout,
    ):
        assert "byte fallback" in output
        assert f"{greek.byte_fallback_rate:.2%}" in output
        assert f"{greek.bytes_per_token:.3f}" in output
    assert [shown("unknown_rate", rate) for rate in (0, 1e-6)] == ["0.00%", "<0.01%"]


def test_a_review_reads_from_the_verdict_to_the_tokens_and_names_the_loser(run):
    report = run("diff", "old.yaml", "mine.yaml", "--format", "markdown").stdout
    marks = [
        ": breaking",
        "falls on 1 of 2 sources, most on `el-test.txt`",
        "| `corpus.0.weight (en.txt)` | `1.0` | `60.0` |",
        "| all (their sum) |",
        "| cost ratio |",
        "For example",
        "Vocabulary",
    ]
    places = list(map(report.index, marks))
    assert places == sorted(places)


def test_training_text_is_labelled(built):
    card = (built.path / "README.md").read_text(encoding="utf-8")
    held_out, training = card.split("on this training text")
    assert ("`en.txt`" in held_out, "`en.txt`" in training) == (False, True)


def test_limits_by_source_find_what_the_average_hides(project, built):
    figures = built.report.measurement
    limit = (figures.total.bytes_per_token + figures.sources["el-test.txt"].bytes_per_token) / 2
    body = RECIPE.replace("weight: 1", "weight: 60") + "expect:\n"
    body += f"  min_bytes_per_token: {limit}\n  each_source: {{min_bytes_per_token: {limit}}}\n"
    message = with_texts(project).refusal(body + "  max_cost_ratio: 1")
    assert message.count("error:") == 2
    assert "on `el-test.txt` (`min_bytes_per_token`)" in message
    assert "between `el-test.txt` and `en-test.txt`" in message
    assert "did you mean `el-test.txt`" in project.refusal(body + "  sources: {el-tset.txt: {}}")
    checks = project.build(body + "  sources: {el-test.txt: {min_bytes_per_token: 1}}").checks
    assert "on `el-test.txt`, at least 1.000" in checks[-1].detail


def test_columns_of_one_file_are_sources_of_their_own(project):
    (project.folder / "pairs.csv").write_text("en,zh\none two,没有空格\n", encoding="utf-8")
    sources = "[{files: pairs.csv, column: en}, {files: pairs.csv, column: zh}]"
    measured = project.build(f"{BYTE_LEVEL}evaluation: {sources}").report.measurement
    assert list(measured.sources) == ["pairs.csv (en)", "pairs.csv (zh)"]
    assert measured.total.tokens_per_word == measured.sources["pairs.csv (en)"].tokens_per_word


def test_code_is_measured_with_its_line_breaks(cli, tmp_path):
    (code := tmp_path / "code.py").write_text("if a:\n    b\n")
    (records := tmp_path / "records.jsonl").write_text('{"body": "abc"}\n')
    options = "--corpus", code, "--corpus", records, "--sample-by", "document", "--column", "body"
    result = cli("compare", saved(byte_bpe(), tmp_path / "a.json"), *options, "--json")
    corpora = json.loads(result.stdout)["corpora"]
    assert [each["results"][0]["figures"]["bytes"] for each in corpora] == [12, 3]


@pytest.mark.parametrize("read_whole_up_to", [1 << 20, 1 << 24], ids=["large", "small"])
def test_a_sample_of_uneven_documents_is_within_two_percent(
    tmp_path, monkeypatch, read_whole_up_to
):
    """As in code: all files start alike, and the few long ones are unlike the many short ones."""
    monkeypatch.setattr(sampling, "SAMPLE_WHOLE_UP_TO", read_whole_up_to)
    monkeypatch.setenv("TOKBUILD_CACHE_SIZE", "0")
    rng, meter = random.Random(1), Meter(file_of(byte_bpe()))
    header, short, long = (f"{line}\n" for line in (LINES[0], LINES[2], "0x1F, 0x2E, 0x3D"))
    cost = {line: measure(meter.file, [line]).tokens for line in (header, short, long)}
    size = tokens = 0
    for number in range(200):
        body = [long] * rng.randrange(9000) if number % 20 == 0 else [short] * rng.randrange(99)
        lines = [header] * 9 + body
        size += (tmp_path / f"{number}.c").write_bytes("".join(lines).encode())
        tokens += sum(map(cost.get, lines))
    sample = take_sample([open_path(tmp_path, sample_by="document")], max_bytes=300_000)
    assert 1 << 20 < size < 1 << 24
    assert measure_sample(meter, sample).total.bytes_per_token == pytest.approx(size / tokens, 0.02)


def test_examples_of_chats(project):
    body = """
    pre_tokenizer: ByteLevel
    model: BPE
    wrapper:
      chat_template: "{% for m in messages %}{{ m.content }};{% endfor %}{{ 1 if tools else 0 }}"
    expect:
      examples:
        - {messages: [{role: user, content: hello}], rendered: "hello;0", max_tokens: 3}
        - {text: hello, tokens: [hello]}
        - {messages: [{role: user, content: hello}], tools: [{name: a}], rendered: "hello;0"}
    """
    with pytest.raises(tokbuild.TokbuildError) as raised:
        project.build(body)
    [fault] = raised.value.diagnostics
    assert (fault.key, '"hello;1"' in fault.message) == (
        ("expect", "examples", 2, "rendered"),
        True,
    )
    [fault] = project.faults(BYTE_LEVEL + "expect: {examples: [{text: a, rendered: a}]}")
    assert "only to an example with `messages`" in fault.help
