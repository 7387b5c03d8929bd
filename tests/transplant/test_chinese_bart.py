"""A Chinese BART that copies its input, given a tokenizer of its user's own."""

import copy
import random

import pytest
import torch
import transformers

from tests.transplant import tiny
from tokbuild.transplant.weights.adapting import adapt

WORDS = ["中国", "大学", "天气", "朋友", "我", "你", "的", "是", "好", "在"]
CHARACTERS = list("".join(WORDS))
ROLES = {"pad": "<pad>", "unk": "<unk>", "eos": "</s>", "bos": "<s>"}


def sentences(count, seed):
    sample = random.Random(seed).sample
    return ["".join(sample(WORDS, 3)) for _ in range(count)]


def fine_tune(model, tokenizer, steps, folder):
    arguments = transformers.Seq2SeqTrainingArguments(
        folder,
        max_steps=steps,
        learning_rate=5e-3,
        per_device_train_batch_size=32,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
    )
    transformers.Seq2SeqTrainer(
        model,
        arguments,
        transformers.DataCollatorForSeq2Seq(tokenizer, model),
        train_dataset=[tokenizer(text, text_target=text) for text in sentences(1000, 0)],
    ).train()
    return model.eval()


def share_copied(model, tokenizer):
    texts = sentences(50, 1)
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    outputs = tokenizer.batch_decode(model.generate(**inputs, max_new_tokens=10), True)
    return sum(a.replace(" ", "") == b for a, b in zip(outputs, texts, strict=True)) / len(texts)


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    tokens = [*CHARACTERS, *(f"##{character}" for character in CHARACTERS)]
    tokenizer = tiny.wordpiece(tokens, tiny.BERT, tiny.BERT_TEMPLATE)
    ends = dict.fromkeys(["eos", "forced_eos", "decoder_start"], tokenizer.sep_token_id)
    ids = {f"{k}_token_id": v for k, v in (ends | {"bos": tokenizer.cls_token_id}).items()}
    model = tiny.model_for("bart", tokenizer, init_std=0.1, dropout=0.0, **ids)
    fine_tune(model, tokenizer, 200, tmp_path_factory.mktemp("pretraining"))
    assert share_copied(model, tokenizer) == 1
    return model, tokenizer


def own_tokenizer(words):
    characters = sorted(CHARACTERS)
    tokens = [*words, *characters, *(f"##{piece}" for piece in characters + words)]
    template = ("<s> $A </s>", "<s> $A </s> $B:1 </s>:1")
    return tiny.wordpiece(tokens, ROLES, template, split_chinese=not words)


def test_after_a_resize_it_writes_garbage_and_after_adapt_it_copies(pretrained):
    (model, old), new = pretrained, own_tokenizer([])
    resized = copy.deepcopy(model)
    resized.resize_token_embeddings(len(new))
    assert share_copied(resized, new) <= 0.2
    assert share_copied(adapt(copy.deepcopy(model), old, new), new) == 1


def test_with_whole_words_as_tokens_it_copies_after_forty_steps(pretrained, tmp_path):
    (model, old), new = pretrained, own_tokenizer(WORDS[:2])
    torch.manual_seed(0)
    resized = copy.deepcopy(model)
    resized.resize_token_embeddings(len(new))
    moved = adapt(copy.deepcopy(model), old, new, corpus=sentences(100, 3))
    assert share_copied(fine_tune(resized, new, 40, tmp_path), new) <= 0.2
    assert share_copied(fine_tune(moved, new, 40, tmp_path), new) >= 0.9
