import copy
import subprocess
import sys

import pytest
import torch
import transformers
from tokenizers import Tokenizer

from tests.transplant import tiny
from tests.transplant.tiny import BART, BART_TEMPLATE, BERT, TEXT, model_for, tokenizer_for, trained
from tokbuild.diagnostics import TokbuildError
from tokbuild.transplant.weights.adapting import adapt

FAMILIES = ["gpt2", "llama", "bart", "t5", "bert", "roberta"]


def rows(model):
    return model.get_input_embeddings().weight.detach()


@pytest.mark.parametrize("family", FAMILIES)
def test_shuffling_ids_changes_neither_logits_nor_greedy_text(family):
    old, original = tokenizer_for(family), model_for(family)
    new, order = tiny.shuffled(old)
    adapted = adapt(copy.deepcopy(original), old, new)
    expected = tiny.logits(original, old)
    torch.testing.assert_close(tiny.logits(adapted, new)[:, order], expected[:, : len(order)])
    assert rows(adapted).shape == rows(original).shape
    assert torch.equal(rows(adapted)[order], rows(original)[: len(order)])
    if original.can_generate():
        assert tiny.greedy(adapted, new) == tiny.greedy(original, old)
    if getattr(original.get_input_embeddings(), "padding_idx", None) is not None:
        assert adapted.get_input_embeddings().padding_idx == new.pad_token_id


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("size", [20, 130])
def test_a_adapted_model_is_what_its_config_builds(family, size):
    new = trained(*tiny.STYLES[family], size=size)
    adapted = adapt(model_for(family), tokenizer_for(family), new)
    fresh = type(adapted)(copy.deepcopy(adapted.config)).eval()
    fresh.load_state_dict(adapted.state_dict())
    assert str(adapted) == str(fresh)
    assert len(list(adapted.parameters())) == len(list(fresh.parameters()))  # tied alike
    assert torch.equal(tiny.logits(adapted, new), tiny.logits(fresh, new))
    assert len(rows(adapted)) == (-(-len(new) // 128) * 128 if family == "t5" else len(new))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("tied", [True, False])
def test_rows_are_copied_or_averaged_in_their_own_type(dtype, tied):
    old, new = tokenizer_for("gpt2"), trained(*tiny.STYLES["gpt2"], size=130)
    original = model_for("llama", old, tie_word_embeddings=tied).to(dtype)
    adapted = adapt(copy.deepcopy(original), old, new)
    assert (adapted.lm_head.weight is adapted.get_input_embeddings().weight) == tied
    for before, after in [
        (rows(original), rows(adapted)),
        (original.lm_head.weight, adapted.lm_head.weight),
    ]:
        assert after.dtype == dtype
        for token, index in new.get_vocab().items():
            if token in old.get_vocab():
                assert torch.equal(after[index], before[old.convert_tokens_to_ids(token)])
            else:
                pieces = [piece.id for piece in old.backend_tokenizer.model.tokenize(token)]
                torch.testing.assert_close(after[index], before[pieces].float().mean(0).to(dtype))


def test_a_hidden_size_equal_to_the_vocabulary_is_not_mistaken_for_it():
    old = tiny.wordpiece([chr(0x4E00 + n) for n in range(27)], BERT, tiny.BERT_TEMPLATE)
    new, order = tiny.shuffled(old)
    original = model_for("bert", old)
    assert original.config.vocab_size == original.config.hidden_size
    adapted, text = adapt(copy.deepcopy(original), old, new), "一丁七"
    torch.testing.assert_close(
        tiny.logits(adapted, new, text)[:, order], tiny.logits(original, old, text)
    )


def test_nested_configs_and_their_layers_are_renumbered():
    old = trained("metaspace", {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "mask": "<image>"})
    new, order = tiny.shuffled(old)
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**vision, num_attention_heads=2, image_size=32),
        text_config=model_for("llama", old).config,
        image_token_index=old.mask_token_id,
    )
    original = transformers.LlavaForConditionalGeneration(config).eval()
    adapted = adapt(copy.deepcopy(original), old, new)
    assert adapted.config.image_token_id == new.mask_token_id
    assert adapted.config.text_config.eos_token_id == new.eos_token_id
    torch.testing.assert_close(tiny.logits(adapted, new)[:, order], tiny.logits(original, old))


def test_the_id_lists_of_the_generation_config_follow_their_tokens():
    old, model = tokenizer_for("bart"), model_for("bart")
    new, order = tiny.shuffled(old)
    word = old.encode(" bridge", add_special_tokens=False)
    model.generation_config.update(
        eos_token_id=[2, 4],
        forced_bos_token_id=0,
        suppress_tokens=[70, 71],
        begin_suppress_tokens=[72],
        bad_words_ids=[word, [90, 91]],
        sequence_bias=[[word, -2.0]],
    )
    expected = tiny.greedy(model, old)
    settings = adapt(model, old, new).generation_config
    adapted_word = new.encode(" bridge", add_special_tokens=False)
    assert settings.eos_token_id == [order[2], order[4]]
    assert settings.forced_bos_token_id == order[0]
    assert settings.suppress_tokens == sorted([order[70], order[71]])
    assert settings.begin_suppress_tokens == [order[72]]
    assert settings.bad_words_ids == [adapted_word, [order[90], order[91]]]
    assert settings.sequence_bias == [[adapted_word, -2.0]]
    assert tiny.greedy(model, new) == expected


def test_a_banned_word_is_cut_anew():
    old, new = tokenizer_for("gpt2"), trained(*tiny.STYLES["gpt2"], size=200)
    model = model_for("gpt2")
    model.generation_config.bad_words_ids = [old.encode(" children")]
    assert len(old.encode(" children")) > len(new.encode(" children"))
    assert adapt(model, old, new).generation_config.bad_words_ids == [new.encode(" children")]


def test_generation_still_stops_when_one_special_token_becomes_three():
    old, model = tokenizer_for("gpt2"), model_for("gpt2")
    with torch.no_grad():  # the model always predicts its one special token
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.copy_(rows(model)[old.eos_token_id].mul_(3))
    new = trained("bytes", BART)
    adapt(model, old, new)
    assert tiny.greedy(model, new)[len(new.encode(TEXT[0])) :] == ["</s>"]
    assert (model.config.bos_token_id, model.config.eos_token_id) == (0, 2)


def test_a_bare_tokenizer_keeps_the_roles_of_the_old_one():
    old = trained("bytes", {"unk": "<|endoftext|>", "bos": "<|im_start|>", "eos": "<|im_end|>"})
    original = model_for("llama", old)
    new = Tokenizer.from_str(old.backend_tokenizer.to_str())
    adapted = adapt(copy.deepcopy(original), old, new)
    assert torch.equal(rows(adapted), rows(original))
    assert adapted.generation_config.eos_token_id == old.eos_token_id


def test_a_token_beyond_the_models_rows_gets_one():
    old = trained("bytes", {k: v for k, v in BART.items() if k != "mask"}, BART_TEMPLATE)
    original = model_for("bart", old)
    old.add_special_tokens({"mask_token": "<mask>"})
    adapted = adapt(copy.deepcopy(original), old, old)
    torch.testing.assert_close(rows(adapted)[-1], rows(original).mean(0))
    assert adapted.final_logits_bias.shape == (1, len(old))


@pytest.mark.parametrize(
    ("family", "roles", "template", "expected"),
    [
        ("llama", {"unk": "<unk>", "bos": "<s>"}, ("<s> $A",), 'special_tokens.eos: "</s>"'),
        ("t5", {"unk": "<unk>", "eos": "</s>"}, ("$A </s>",), 'special_tokens.pad: "<pad>"'),
        ("t5", {"unk": "?", "eos": "</s>", "pad": "</s>"}, ("$A </s>",), "pad` a token of its own"),
        ("llama", {"unk": "<unk>", "bos": "<e>", "eos": "<e>"}, ("<e> $A",), "bos` a token of its"),
        ("llama", {"unk": "<unk>", "bos": "<b>", "eos": "<e>"}, None, 'single: "<b> $A"'),
        ("bart", BART, ("$A </s>",), 'single: "<s> $A </s>", pair: "<s> $A </s> </s> $B </s>"'),
        ("t5", BART, BART_TEMPLATE, 'single: "$A </s>"'),
        ("bert", BERT, ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]"), "$B:1 [SEP]:1"),
        ("bert", {**BERT, "mask": None}, tiny.BERT_TEMPLATE, 'special_tokens.mask: "[MASK]"'),
    ],
)
def test_what_the_model_needs_is_named_and_nothing_is_touched(family, roles, template, expected):
    model = model_for(family)
    before, config = rows(model).clone(), model.config.to_dict()
    new = trained("metaspace", {role: token for role, token in roles.items() if token}, template)
    with pytest.raises(TokbuildError) as raised:
        adapt(model, tokenizer_for(family), new)
    assert expected in str(raised.value)
    assert len(raised.value.diagnostics) == 1
    assert torch.equal(rows(model), before)
    assert model.config.to_dict() == config


def test_a_decoder_may_gain_a_begin_token_but_an_end_token_is_pointed_out(recwarn):
    adapt(model_for("gpt2"), tokenizer_for("gpt2"), trained("bytes", BART, ("<s> $A",)))
    assert not [found for found in recwarn if "trained on" in str(found.message)]
    with pytest.warns(UserWarning, match="trained on"):
        adapt(model_for("gpt2"), tokenizer_for("gpt2"), trained("bytes", BART, ("$A </s>",)))


def test_losing_a_chat_template_is_pointed_out():
    old = trained(*tiny.STYLES["llama"])
    old.add_special_tokens({"additional_special_tokens": ["<|turn|>"]})
    old.chat_template = "{% for m in messages %}<|turn|>{{ m.content }}{% endfor %}"
    with pytest.warns(UserWarning, match=r"lacks its tokens .<\|turn"):
        adapt(model_for("llama", old), old, tokenizer_for("llama"))


def test_an_old_tokenizer_that_contradicts_the_config_is_pointed_out():
    new = trained(*tiny.STYLES["llama"], size=10)
    model = model_for("llama", eos_token_id=len(tokenizer_for("llama")) - 1)
    with pytest.warns(UserWarning, match="check that the model was trained with it"):
        assert adapt(model, tokenizer_for("llama"), new).config.eos_token_id == new.eos_token_id


def test_the_end_token_is_the_one_that_the_config_names():
    old = tiny.wordpiece(["a"], BERT | {"eos": "[EOS]"}, tiny.BERT_TEMPLATE)
    ends = dict.fromkeys(["eos", "forced_eos", "decoder_start"], old.sep_token_id)
    original = model_for("bart", old, **{f"{name}_token_id": i for name, i in ends.items()})
    roles = {"eos": "[EOS]", "cls": "[CLS]", "pad": "[PAD]", "unk": "[UNK]"}
    new = tiny.wordpiece(["a"], roles, ("[CLS] $A [EOS]", "[CLS] $A [EOS] $B [EOS]"))
    adapted = adapt(copy.deepcopy(original), old, new)
    assert adapted.config.decoder_start_token_id == new.eos_token_id
    assert torch.equal(rows(adapted)[new.eos_token_id], rows(original)[old.sep_token_id])


def test_a_model_that_was_resized_first_is_refused():
    model, new = model_for("gpt2"), trained(*tiny.STYLES["gpt2"], size=20)
    model.resize_token_embeddings(len(new))
    with pytest.raises(TokbuildError, match="without calling `resize_token_embeddings`"):
        adapt(model, tokenizer_for("gpt2"), new)


@pytest.mark.parametrize("positions", [128, 512])  # too few to build the model; enough
def test_a_model_that_computes_with_its_padding_id_is_caught(positions):
    old = tokenizer_for("m2m_100")
    with pytest.raises(TokbuildError, match='"<pad>" at 1'):
        adapt(model_for("m2m_100", max_position_embeddings=positions), old, tiny.shuffled(old)[0])


@pytest.mark.parametrize("family", ["bart", "gpt2", "roberta"])
def test_a_classifier_gives_the_same_scores(family):
    old = tokenizer_for(family)
    new, _ = tiny.shuffled(old)
    model = model_for(family, auto=transformers.AutoModelForSequenceClassification)
    expected = model(**old(TEXT[0], return_tensors="pt")).logits
    adapt(model, old, new, corpus=TEXT)
    assert torch.equal(model(**new(TEXT[0], return_tensors="pt")).logits, expected)


def test_training_mode_and_frozen_weights_are_kept():
    model = model_for("llama").train()
    model.lm_head.requires_grad_(False)
    adapt(model, tokenizer_for("llama"), trained(*tiny.STYLES["llama"], size=90), corpus=TEXT)
    assert all(module.training for module in model.modules())
    assert model.get_input_embeddings().weight.requires_grad
    assert not model.lm_head.weight.requires_grad


@pytest.mark.parametrize(
    ("model", "tokenizer", "expected"),
    [("gpt2", None, "not a tokenizer"), (None, "gpt2", "not a plain transformers model")],
)
def test_other_objects_are_refused(model, tokenizer, expected):
    with pytest.raises(TokbuildError, match=expected):
        adapt(
            model and model_for(model),
            tokenizer_for("gpt2"),
            tokenizer and tokenizer_for(tokenizer),
        )


def test_without_torch_the_way_to_install_it_is_given():
    script = """
import sys
sys.modules["torch"] = None
import tokbuild.transplant.planning.fit
from tokbuild.cli.app import main
try:
    import tokbuild.transplant.weights.adapting
except tokbuild.diagnostics.TokbuildError as error:
    print(error)
main()
"""
    command = [sys.executable, "-c", script, "adapt", "a", "b", "--out", "c"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install torch" in done.stdout
    assert done.stderr.strip() == done.stdout.strip()
