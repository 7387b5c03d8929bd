import json
import tomllib
from pathlib import Path

import pytest

import tokbuild
from tests.languages import LANGUAGES, cost_ratio, costs, dev_lines, lines_of, multilingual
from tokbuild import builder
from tokbuild.count import corpus_counts
from tokbuild.count.lazy_counts import Counts
from tokbuild.learn.counted_texts import CountedTexts
from tokbuild.learn.methods import learn
from tokbuild.recipe.job import Job

FALLBACK = {"pre_tokenizer": "Metaspace", "special_tokens": {"unk": "<unk>"}}
WORDS = {"pre_tokenizer": "Whitespace", "special_tokens": {"unk": "<unk>"}}
MODELS = {
    "bytes": {},
    "fallback": {**FALLBACK, "model": {"type": "BPE", "byte_fallback": True}},
    "unigram": {**FALLBACK, "model": {"type": "Unigram", "byte_fallback": True}},
    "wordpiece": {**WORDS, "model": "WordPiece"},
    "superwords": {
        "pre_tokenizer": [{"type": "Split", "pattern": {"Preset": "exaone"}}, "ByteLevel"],
        "trainer": {"vocab_size": 1200, "superwords": 0.2},
    },
}


def learned_from(recipe):
    job = Job(tokbuild.Recipe.model_validate(recipe))
    counts = Counts(job.corpus)
    return learn(job.plan, counts), counts.shares


@pytest.mark.parametrize("model", MODELS)
def test_every_model_comes_to_cost_the_same_in_each_language(tmp_path, model):
    recipe = multilingual(tmp_path, **MODELS[model])
    assert cost_ratio(tokbuild.train(recipe)) > 1.25
    assert cost_ratio(tokbuild.train(recipe | {"balance": True})) < 1.04


def test_an_extension_is_balanced(tmp_path):
    recipe = multilingual(tmp_path)
    english = recipe | {"corpus": recipe["corpus"][0]["files"], "trainer": {"vocab_size": 400}}
    tokbuild.train(english).save(str(tmp_path / "tokenizer.json"))
    base, corpus = str(tmp_path / "tokenizer.json"), recipe["corpus"]
    extension = {"base": base, "corpus": corpus, "extend": {"new_tokens": 800}}
    assert cost_ratio(tokbuild.train(extension)) > 1.25
    assert cost_ratio(tokbuild.train(extension | {"balance": True})) < 1.04


def test_unknown_words_do_not_pass_for_cheap_ones(tmp_path):
    """Every word is one token here, known or not, so only the unknown ones can be evened out."""

    def worst_unknown_rate(tokenizer):
        ids = [tokenizer.encode(" ".join(dev_lines(name))).ids for name in LANGUAGES]
        return max(each.count(tokenizer.token_to_id("<unk>")) / len(each) for each in ids)

    recipe = multilingual(tmp_path, **WORDS, model="WordLevel")
    plain, balanced = (tokbuild.train(recipe | {"balance": on}) for on in (False, True))
    assert worst_unknown_rate(balanced) < worst_unknown_rate(plain)


@pytest.mark.parametrize("model", ["bytes", "fallback", "unigram", "superwords"])
def test_counted_words_give_the_tokens_that_the_library_does(tmp_path, model):
    recipe = multilingual(tmp_path, **MODELS[model], added_tokens=["the", "для"])
    file = builder.train(Job(tokbuild.Recipe.model_validate(recipe))).file
    texts, runtime = list(map(dev_lines, LANGUAGES)), file.runtime()
    assert CountedTexts(texts).costs(file) == costs(runtime)
    for text, ids in zip(texts, CountedTexts(texts).ids(file), strict=True):
        assert sorted(ids) == sorted(id_ for line in runtime.encode_batch(text) for id_ in line.ids)


def test_a_limit_moves_the_weights_only_that_far(tmp_path):
    recipe = multilingual(tmp_path)
    assert 1.1 < cost_ratio(tokbuild.train(recipe | {"balance": {"max_cost_ratio": 1.2}})) <= 1.2
    unmoved = tokbuild.train(recipe | {"balance": {"max_cost_ratio": 9}})
    assert unmoved.to_str() == tokbuild.train(recipe).to_str()


def test_the_lock_has_weights_that_give_the_same_tokenizer(tmp_path):
    recipe = multilingual(tmp_path, balance=True, expect={"max_cost_ratio": 1.04})
    (tmp_path / "mine.yaml").write_text(json.dumps(recipe))
    built = tokbuild.build(tmp_path / "mine.yaml", tmp_path / "build")
    lock = tomllib.loads((tmp_path / "mine.lock").read_text("utf-8"))
    assert {f"{name}.parallel.txt" for name in LANGUAGES} < lock["sources"].keys()
    assert str(tmp_path) not in str(lock)
    for source in recipe["corpus"]:
        source["weight"] = lock["balance"]["weights"][Path(source["files"]).name]
    assert tokbuild.train(recipe | {"balance": False}).to_str() == built.tokenizer.to_str()


def test_other_sources_keep_their_share_and_one_language_moves_as_one(tmp_path):
    recipe = multilingual(tmp_path, balance=True)
    for name, lines in (("more", lines_of("en", "test")), ("other", lines_of("de", "dev"))):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    recipe["corpus"] += [
        recipe["corpus"][0] | {"files": str(tmp_path / "more"), "weight": 3},
        {"files": str(tmp_path / "other"), "share": 0.2},
    ]
    english, _, _, more, other = learned_from(recipe)[1]
    assert english.weight < 0.9
    assert more.weight == pytest.approx(3 * english.weight, rel=0.002)
    assert other.share == pytest.approx(0.2, abs=0.001)


def test_a_language_with_too_little_text_is_named(tmp_path):
    recipe = multilingual(tmp_path, balance=True)
    Path(recipe["corpus"][2]["files"]).write_text("\n".join(lines_of("hi", "train")[:9]), "utf-8")
    learned, _ = learned_from(recipe)
    assert [(note.key, note.severity) for note in learned.notes] == [(("corpus", 2), "warning")]
    assert "`hi.files.txt` has too little text" in learned.notes[0].message
    english, russian, _ = costs(learned.file.runtime())
    assert english == pytest.approx(russian, rel=0.03)


def test_a_round_that_cannot_be_trained_leaves_the_best_one(tmp_path):
    """At a lower weight, English no longer has enough pairs of the minimum frequency."""
    recipe = multilingual(tmp_path, trainer={"vocab_size": 9000, "min_frequency": 5})
    for source, text in zip(recipe["corpus"][1:], ("да", "हाँ"), strict=True):
        Path(source["files"]).write_text(text, "utf-8")
    small = tokbuild.train(recipe | {"trainer": recipe["trainer"] | {"allow_smaller": True}})
    recipe["trainer"]["vocab_size"] = small.get_vocab_size()
    learned, _ = learned_from(recipe | {"balance": True})
    assert "balancing stopped early" in learned.notes[0].message
    assert len(learned.file.token_ids()) == small.get_vocab_size()


@pytest.mark.parametrize(("model", "pipelines"), [("bytes", 1), ("superwords", 2)])
def test_each_source_is_counted_once_for_each_pipeline(tmp_path, monkeypatch, model, pipelines):
    monkeypatch.setenv("TOKBUILD_CACHE_SIZE", "0")
    calls, count_parts = [], corpus_counts.count_parts
    monkeypatch.setattr(corpus_counts, "count_parts", lambda *a: calls.append(a) or count_parts(*a))
    tokbuild.train(multilingual(tmp_path, **MODELS[model], balance=True))
    assert len(calls) == len(LANGUAGES) * pipelines


def test_text_from_python_cannot_be_balanced(tmp_path):
    with pytest.raises(tokbuild.TokbuildError, match="`corpus=` takes the place"):
        tokbuild.train(multilingual(tmp_path, balance=True), corpus=["some text"])


def test_the_bytes_do_not_depend_on_the_threads(tmp_path):
    recipe = multilingual(tmp_path, balance=True)
    assert tokbuild.train(recipe, threads=1).to_str() == tokbuild.train(recipe, threads=5).to_str()
