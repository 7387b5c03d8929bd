import json

import pytest
import torch
import transformers

from tests.transplant import tiny
from tests.transplant.tiny import BERT, BERT_TEMPLATE, model_for

LETTERS = [*"abcdefgh", *(f"##{letter}" for letter in "abcdefgh")]
OLD, PRUNED = (tiny.wordpiece(LETTERS + more, BERT, BERT_TEMPLATE) for more in (["bad"], []))
SAME, CHANGED = ["a b", "c d e", "f g", "h a", "b e", "d d"], ["bad a", "g bad bad"]


@pytest.fixture
def model():
    return model_for("bert", OLD, transformers.AutoModel)


@pytest.fixture
def report(cli, folders, model, tmp_path):
    def run(*corpora, options=()):
        for number, text in enumerate(corpora):
            path = tmp_path / f"{number}.{'jsonl' if text[0] == '{' else 'txt'}"
            path.write_text(text)
            options = [*options, "--corpus", path]
        return json.loads(cli(*folders(model, OLD, PRUNED), *options, "--json").stdout)

    return run


def pooled(model, tokenizer, text):
    return model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)


def test_a_pruned_encoder_is_compared_on_every_corpus(report, model, tmp_path):
    found = report("\n".join(SAME), "\n".join(CHANGED))
    adapted = type(model).from_pretrained(tmp_path / "out")
    cosines = [
        torch.cosine_similarity(pooled(model, OLD, text), pooled(adapted, PRUNED, text), 0).item()
        for text in SAME + CHANGED
    ]
    figures = found["agreement"]
    assert (figures["texts"], figures["same_tokens"]) == (8, 0.75)
    assert figures["mean_similarity"] == pytest.approx(sum(cosines) / 8, abs=1e-3)
    assert figures["lowest_similarity"] == pytest.approx(min(cosines), abs=1e-3)
    assert found["needs_fine_tuning"]


def test_text_that_keeps_its_tokens_needs_no_fine_tuning(report):
    records = "\n".join(json.dumps({"text": "bad", "title": text}) for text in SAME)
    options = ["--column", "title", "--sample-by", "paragraph"]
    found = report(records, "a\nb\nc\n\nd\ne", options=options)
    assert (found["agreement"]["texts"], found["agreement"]["same_tokens"]) == (8, 1)
    assert not found["needs_fine_tuning"]


def test_without_a_corpus_copied_rows_are_not_said_to_need_fine_tuning(report):
    found = report()
    assert found["rows"]["dropped"] and not found["needs_fine_tuning"]
