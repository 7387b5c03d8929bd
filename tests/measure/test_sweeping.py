import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import tokbuild
from tests.languages import multilingual
from tokbuild import builder
from tokbuild.learn.bpe.smaller_sizes import SmallerSizes
from tokbuild.measure import sweeping
from tokbuild.recipe.job import Job

SIZE = "trainer.vocab_size"
UNKNOWN = {"pre_tokenizer": "Metaspace", "special_tokens": {"unk": "<unk>", "position": "last"}}
PHRASES = [{"type": "Split", "pattern": {"Preset": "exaone"}}, "ByteLevel"]


@pytest.fixture
def trainings(monkeypatch):
    calls, learn = [], sweeping.learn
    monkeypatch.setattr(sweeping, "learn", lambda *given: calls.append(given) or learn(*given))
    return calls


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(json.dumps(multilingual(tmp_path), indent=1))
    return path


@pytest.mark.parametrize(
    ("sections", "times_trained"),
    [
        ({"special_tokens": {"bos": "<s>"}, "added_tokens": ["the"]}, 1),
        ({**UNKNOWN, "trainer": {"vocab_size": 999, "character_coverage": 0.99}}, 1),
        ({**UNKNOWN, "model": "Unigram"}, 2),
        ({"balance": True}, 2),
        ({"pre_tokenizer": PHRASES, "trainer": {"vocab_size": 999, "superwords": 0.2}}, 2),
    ],
)
def test_a_variant_has_the_figures_of_its_build(tmp_path, trainings, sections, times_trained):
    data = multilingual(tmp_path, **sections)
    smaller, _ = tokbuild.sweep(data, {SIZE: [600, 900]}).variants
    assert len(trainings) == times_trained
    data["trainer"]["vocab_size"] = 600
    report = tokbuild.build(data, tmp_path / "build").report
    built = report.measurement
    assert (smaller.vocab_size, smaller.figures) == (600, built.total)
    assert (smaller.sources, smaller.parity) == (built.sources, built.parity)
    assert smaller.rare_tokens == report.sections["rare_tokens"].facts["rare_tokens"] > 0


@settings(max_examples=40)
@given(
    words=st.lists(st.text("ab#@é", min_size=1, max_size=7), min_size=1, max_size=12),
    model=st.sampled_from(
        [
            {},
            {"ignore_merges": True},
            {"continuing_subword_prefix": "##"},
            {"end_of_word_suffix": "@@"},
        ]
    ),
    fewer=st.integers(1, 6),
)
def test_a_cut_is_the_smaller_training_and_encodes_as_it_does(words, model, fewer):
    def trained(size):
        data = {"pre_tokenizer": "WhitespaceSplit", "special_tokens": {"unk": "?"}}
        data["model"] = {"type": "BPE", **model}
        data["trainer"] = {"vocab_size": size, "allow_smaller": True}
        job = Job(tokbuild.Recipe.model_validate(data), texts=words)
        return job.plan, builder.train(job, 1).file

    def counts(file):
        ids = file.runtime().encode(" ".join([*words, "".join(words)])).ids
        return np.bincount(ids, minlength=len(file.token_ids()))

    plan, largest = trained(60)
    sizes = SmallerSizes(plan, largest)
    if sizes.has(size := sizes.largest - fewer):
        expected = trained(size)[1]
        assert sizes.file(size).to_json() == expected.to_json()
        assert (sizes.counts(size, counts(largest))[sizes.kept(size)] == counts(expected)).all()
    else:
        assert set(model) - {"ignore_merges"} or fewer > len(largest.model.merges)


def test_combinations_come_in_order_and_nothing_is_written(cli, recipe, trainings):
    before = set(recipe.parent.iterdir())
    done = cli("sweep", recipe, "--vary", f"{SIZE}=500,400", "--vary=corpus.2.weight=1,9", "--json")
    variants = json.loads(done.stdout)["variants"]
    assert [list(v["settings"].values()) for v in variants] == [
        [500, 1],
        [500, 9],
        [400, 1],
        [400, 9],
    ]
    hindi = [variant["sources"]["hi.files.txt"]["bytes_per_token"] for variant in variants]
    assert hindi[1] > hindi[0] > hindi[2]
    assert variants[0]["figures"]["tokens"] == sum(
        s["tokens"] for s in variants[0]["sources"].values()
    )
    assert len(trainings) == 2
    assert "Variant 4 of 4" in done.stderr
    assert set(recipe.parent.iterdir()) == before


def test_every_variant_is_checked_before_any_is_trained(cli, recipe, trainings):
    done = cli("sweep", recipe, "--vary", f"{SIZE}=500,100", "--vary", "model=BPE,BPF")
    assert (done.exit_code, trainings) == (1, [])
    assert done.stderr.count("with model=BPF: unknown model `BPF`") == 1
    assert f"with {SIZE}=100, model=BPE: `vocab_size` is 100" in done.stderr
    assert "1200" not in done.stderr  # the file's own value is not at fault


def test_a_size_that_the_corpus_cannot_fill_spoils_no_other(cli, recipe):
    done = cli("sweep", recipe, "--vary", f"{SIZE}=400,90000", "--json")
    result = json.loads(done.stdout)
    assert (done.exit_code, result["ok"]) == (1, False)
    assert [variant["vocab_size"] for variant in result["variants"]] == [400]
    assert f"with {SIZE}=90000: the corpus fills only" in done.stderr


def test_a_larger_model_wants_a_larger_vocabulary(recipe):
    def swept(parameters):
        return tokbuild.sweep(recipe, {SIZE: [300, 1000, 3000]}, width=64, parameters=parameters)

    small, large = swept(1), swept(10**9)
    assert (small.cheapest.vocab_size, large.cheapest.vocab_size) == (300, 3000)
    first = large.variants[0]
    assert first.embedding_parameters == 300 * 64
    flops = 2 * (10**9 + 300 * 64) * 10**6 / first.figures.bytes_per_token
    assert first.flops_per_megabyte == pytest.approx(flops, rel=1e-3)


def test_a_variant_that_loses_text_is_not_the_cheapest(tmp_path):
    data = multilingual(tmp_path, **UNKNOWN)
    result = tokbuild.sweep(data, {"model": ["WordLevel", "BPE"]}, width=64, parameters=10**6)
    lossy, whole = result.variants
    assert lossy.flops_per_megabyte < whole.flops_per_megabyte
    assert result.cheapest is whole


def test_users_text_stays_text_in_markdown_and_on_the_page(cli, recipe):
    page, value = recipe.with_name("sweep.html"), "<b>$x_$|*y*"
    options = ["--vary", f"description='{value}',plain", "--vary", f"{SIZE}=400,500"]
    options += ["--width", 64, "--parameters", "1.5M", "--format", "markdown", "--html", page]
    rendered = MarkdownIt().enable("table").render(cli("sweep", recipe, *options).stdout)
    for html in (rendered, page.read_text("utf-8")):
        assert "&lt;b&gt;$x_$|*y*" in html
        assert "<b>$" not in html
        assert all(text in html for text in ("cheapest", "1,500,000", "cost ratio", "hi.files.txt"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--parameters", "7B"], "needs `width`"),
        (["--parameters", "many", "--width", 8], "such as 350M"),
        (["--vary", "trainer={vocab_size: 500}"], "would overwrite"),
        (["--vary", "description=" + ",".join(map("a{}".format, range(1001)))], "the limit is"),
        (["--html", "mine.yaml/page.html"], "cannot write"),
        (["--html", "mine.yaml"], "also an input"),
        (["--html", "en.files.txt"], "also an input"),
    ],
)
def test_a_bad_request_is_refused_at_once(cli, recipe, trainings, monkeypatch, options, message):
    monkeypatch.chdir(recipe.parent)
    done = cli("sweep", recipe, "--vary", f"{SIZE}=400", *options)
    assert (bool(done.exit_code), trainings) == (True, [])
    assert message in done.stderr
