import copy
import math
import random

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.transplant import tiny
from tests.transplant.tiny import TEXT, model_for, tokenizer_for, trained
from tokbuild.diagnostics import TokbuildError
from tokbuild.transplant.planning.adapt_plan import plan_adaptation
from tokbuild.transplant.planning.calibration_text import split_corpus
from tokbuild.transplant.planning.definitions import definition_of
from tokbuild.transplant.weights import scoring
from tokbuild.transplant.weights.adapting import adapt, apply_plan, model_info
from tokbuild.transplant.weights.calibration import Calibration
from tokbuild.transplant.weights.scoring import Predictor, task_of

WORDS = " ".join(TEXT[:3]).split()


def sentences(count, seed=0):
    choose = random.Random(seed).choices
    return [" ".join(choose(WORDS, k=10)) for _ in range(count)]


def report_of(model, old, new, corpus):
    plan = plan_adaptation(definition_of(old), definition_of(new), model_info(model), corpus)
    return apply_plan(model, plan)[0]


def bits_per_byte(model, tokenizer, lines):
    nats = 0
    for line in lines:
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(line)]])
        nats += model(ids, labels=ids).loss.item() * (ids.numel() - 1)
    return nats / math.log(2) / len("".join(lines).encode())


@pytest.fixture(scope="module")
def pretrained():
    """A GPT-2 that has learned the corpus's words, and tokenizers of small and large pieces."""
    old, new = (trained(*tiny.STYLES["gpt2"], size=size) for size in (15, 150))
    model = model_for("gpt2", old, initializer_range=0.05)
    stream = [i for line in sentences(500) for i in [old.bos_token_id, *old.encode(line)]]
    batches = torch.tensor(stream[: len(stream) // 256 * 256]).view(-1, 4, 64)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    for batch in [*batches, *batches]:
        model(batch, labels=batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return model, old, new


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_calibration_lowers_the_loss_on_unseen_text_and_spares_copied_rows(pretrained, dtype):
    original, old, new = pretrained
    plain = adapt(copy.deepcopy(original).to(dtype), old, new)
    calibrated = adapt(copy.deepcopy(original).to(dtype), old, new, corpus=iter(sentences(60, 1)))
    unseen = sentences(20, 2)
    assert bits_per_byte(calibrated, new, unseen) < 0.9 * bits_per_byte(plain, new, unseen)
    shared = new.convert_tokens_to_ids(list(old.get_vocab()))
    assert torch.equal(calibrated.lm_head.weight[shared], plain.lm_head.weight[shared])
    assert calibrated.lm_head.weight is calibrated.transformer.wte.weight
    assert calibrated.lm_head.weight.dtype == dtype


def test_the_reported_losses_are_the_models_own(pretrained):
    original, old, new = pretrained
    model, corpus = copy.deepcopy(original), sentences(40, 1)
    loss = report_of(model, old, new, corpus).loss
    held_out = split_corpus(corpus, 128).held_out
    assert loss.before == pytest.approx(bits_per_byte(original, old, held_out), abs=1e-3)
    assert loss.after == pytest.approx(bits_per_byte(model, new, held_out), abs=1e-3)


def test_a_calibration_that_hurts_is_undone(pretrained, monkeypatch):
    original, old, new = pretrained
    monkeypatch.setattr(
        Calibration, "_frequencies", lambda self, *_: torch.full([len(self.ids)], 1e-20)
    )
    model = copy.deepcopy(original)
    report = report_of(model, old, new, sentences(20))
    assert report.loss.after == report.loss.uncalibrated
    assert report.needs_fine_tuning
    assert torch.equal(
        model.lm_head.weight, adapt(copy.deepcopy(original), old, new).lm_head.weight
    )


@pytest.mark.parametrize(
    ("family", "task"),
    [("llama", "next token"), ("bart", "copying"), ("t5", "copying"), ("bert", "masked token")],
)
def test_every_kind_of_head_is_calibrated(family, task):
    new = trained(*tiny.STYLES[family], size=130)
    loss = report_of(model_for(family), tokenizer_for(family), new, sentences(40)).loss
    assert loss.task == task
    assert loss.after < loss.uncalibrated


def test_a_shuffle_keeps_the_loss():
    old = tokenizer_for("bart")
    report = report_of(model_for("bart"), old, tiny.shuffled(old)[0], sentences(8))
    assert report.loss.after == pytest.approx(report.loss.before, abs=1e-3)
    assert not report.needs_fine_tuning


def test_a_loss_flattered_by_unknown_tokens_is_not_trusted():
    old, corpus = tokenizer_for("llama"), [f"the {chr(0x4E00 + n)} road" for n in range(8)]
    report = report_of(model_for("llama"), old, old, corpus)
    assert report.needs_fine_tuning
    assert "unknown" in report.verdict


@pytest.mark.parametrize("corpus", [[], ["", " "], ["one line"] * 9, [1, 2]])
def test_a_corpus_that_is_too_small_or_no_text_is_refused(corpus):
    with pytest.raises(TokbuildError):
        adapt(model_for("gpt2"), tokenizer_for("gpt2"), tokenizer_for("gpt2"), corpus=corpus)


@given(st.text("ab é字😀\n", max_size=200), st.integers(1, 40))
def test_passages_fit_the_model_and_none_is_both_scored_and_calibrated_on(text, positions):
    held_out, rest = split_corpus(["x", "y", text], positions)
    assert held_out and rest and set(held_out).isdisjoint(rest)
    assert all(len(passage.encode()) <= max(4, positions - 8) for passage in held_out + rest)
    assert set("".join(held_out + rest)) >= set(text) - set(" \n")


@pytest.mark.parametrize(
    ("family", "style", "changes"),
    [
        ("gemma2", "llama", {"final_logit_softcapping": 1.0, "num_key_value_heads": 2}),
        ("cohere", "llama", {"logit_scale": 0.25}),
        ("bart", "bart", {}),  # adds a bias after its head
        ("t5", "t5", {}),
    ],
)
def test_logits_come_in_chunks_and_are_the_models_own(family, style, changes, monkeypatch):
    tokenizer = tokenizer_for(style)
    monkeypatch.setattr(scoring, "_LOGITS_AT_ONCE", 8 * len(tokenizer))
    model, definition = model_for(family, tokenizer, **changes), definition_of(tokenizer)
    plan = plan_adaptation(definition, definition, model_info(model))
    text, lengths = " ".join(TEXT[:3]), []
    expected = tiny.logits(model, tokenizer, text)
    head = model.get_output_embeddings()
    head.register_forward_hook(lambda _, given, logits: lengths.append(logits.shape[1]))
    ids = tokenizer.encode(text, add_special_tokens=False)
    with torch.no_grad():
        predictions = list(
            Predictor(model, plan.mapping.new, plan.mapping.new_roles, task_of(model)).predict(ids)
        )
    found = torch.cat([prediction.logits for prediction in predictions])
    torch.testing.assert_close(found, expected[-1 - len(ids) : -1], atol=1e-3, rtol=1e-4)
    assert max(lengths) < len(ids) / 2


def test_an_encoder_is_not_scored_without_a_token_to_mask_with():
    roles = {role: token for role, token in tiny.BERT.items() if role != "mask"}
    new = trained("wordpiece", roles, tiny.BERT_TEMPLATE)
    model = model_for("bert", auto=transformers.AutoModelForPreTraining)
    report = report_of(model, tokenizer_for("bert"), new, sentences(8))
    assert report.loss is None
    assert "no `mask` token" in report.warnings[-1].message


def test_a_model_with_two_text_configs_has_nothing_to_score():
    parts = {"text_encoder": "t5", "audio_encoder": "encodec", "decoder": "musicgen_decoder"}
    configs = {part: transformers.AutoConfig.for_model(kind) for part, kind in parts.items()}
    with torch.device("meta"):
        model = transformers.MusicgenForConditionalGeneration(
            transformers.MusicgenConfig(**{part: c.to_dict() for part, c in configs.items()})
        )
    assert model_info(model).task is None
