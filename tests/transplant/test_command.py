import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from tests.transplant import tiny
from tests.transplant.tiny import BART, TEXT, edit, model_for, save, tokenizer_for, trained
from tokbuild.formats.read.importing import read_tokenizer
from tokbuild.transplant.planning.fit import check_fit


@pytest.mark.parametrize("family", ["gpt2", "llama", "bart", "t5", "bert", "roberta"])
def test_the_folder_loads_with_the_auto_classes(cli, folders, tmp_path, family):
    old, original = tokenizer_for(family), model_for(family)
    new, order = tiny.shuffled(old)
    result = cli(*folders(original, old, new), "--json")
    report, out = json.loads(result.stdout), tmp_path / "out"
    assert report["rows"] == {"copied": len(new), "composed": 0, "unknown": 0, "dropped": 0}
    assert report["compared"] and not report["needs_fine_tuning"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(out)
    assert tokenizer(TEXT).input_ids == new(TEXT).input_ids
    found = tiny.logits(type(original).from_pretrained(out), tokenizer)
    torch.testing.assert_close(found[:, order], tiny.logits(original, old)[:, : len(order)])
    assert check_fit(read_tokenizer(out).definition, out) == []
    assert not any(str(tmp_path) in path.read_text() for path in out.glob("*.json"))
    assert len({path.stat().st_mode for path in out.iterdir()}) == 1


def test_the_report_names_rows_ids_and_loss(cli, folders, tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("\n".join(TEXT), encoding="utf-8")
    new = trained("bytes", {"eos": "<end>"}, size=130)
    result = cli(*folders(model_for("gpt2"), tokenizer_for("gpt2"), new), "--corpus", corpus)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    old_size = len(tokenizer_for("gpt2"))
    assert f"{len(new) - old_size} composed from the old tokenizer's pieces" in lines
    assert f"config.vocab_size {old_size} -> {len(new)}" in lines
    assert any(line.startswith("Bits per byte (next token") for line in lines)
    assert lines[-1].startswith("Fine-tuning is")


def test_a_recipe_is_a_tokenizer_too(cli, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(TEXT), encoding="utf-8")
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text(
        "corpus: text.txt\npre_tokenizer: ByteLevel\nmodel: BPE\ntrainer: {vocab_size: 280}\n"
        "special_tokens: {pad: <pad>, eos: </s>}\n"
        "post_processor: {type: TemplateProcessing, single: $A </s>}\n"
    )
    model = save(tmp_path / "model", model_for("t5"), tokenizer_for("t5"))
    assert cli("adapt", model, recipe, "--out", tmp_path / "out").exit_code == 0
    assert len(transformers.AutoTokenizer.from_pretrained(tmp_path / "out")) == 280


def test_the_tokenizer_takes_the_models_length_and_inputs(cli, folders, tmp_path):
    old, new = trained(*tiny.STYLES["bart"]), trained(*tiny.STYLES["bart"], size=20)
    old.model_max_length = 128
    arguments = folders(model_for("bart"), old, new)
    names = ["input_ids", "token_type_ids", "attention_mask"]
    edit(tmp_path / "new/tokenizer_config.json", model_input_names=names)
    assert cli(*arguments).exit_code == 0
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")(
        "x" * 999, truncation=True
    )
    assert {name: len(ids) for name, ids in inputs.items()} == {
        "input_ids": 128,
        "attention_mask": 128,
    }


def test_a_bert_style_tokenizer_learns_which_tokens_end_a_barts_text(cli, folders, tmp_path):
    result = cli(*folders(model_for("bart"), tokenizer_for("bart"), tokenizer_for("bert")))
    assert "warning: the model was trained on" in result.stderr  # pairs only
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (tokenizer.bos_token, tokenizer.eos_token) == ("[CLS]", "[SEP]")


def test_weights_that_the_class_does_not_use_are_kept(cli, folders, tmp_path):
    old = tokenizer_for("bert")
    new, order = tiny.shuffled(old)
    model = model_for("bert", auto=transformers.AutoModelForPreTraining)
    arguments = folders(model, old, new)
    for architecture, name, moves in [
        ("BertForMaskedLM", "bert.pooler.dense.weight", slice(None)),
        ("BertForNextSentencePrediction", "cls.predictions.bias", order),
    ]:
        edit(tmp_path / "model/config.json", architectures=[architecture])
        assert cli(*arguments).exit_code == 0
        saved = load_file(tmp_path / "out/model.safetensors")
        assert torch.equal(saved[name][moves], model.state_dict()[name])


def test_shards_half_precision_and_lax_generation_settings_are_taken(cli, folders, tmp_path):
    old, model = tokenizer_for("llama"), model_for("llama").to(torch.bfloat16)
    arguments = folders(model, old, tiny.shuffled(old)[0])
    (tmp_path / "model/model.safetensors").unlink()
    model.save_pretrained(tmp_path / "model", max_shard_size="10KB")
    edit(tmp_path / "model/generation_config.json", temperature=0.6)
    assert cli(*arguments).exit_code == 0
    saved = load_file(tmp_path / "out/model.safetensors")
    assert {tensor.dtype for tensor in saved.values()} == {torch.bfloat16}
    assert json.loads((tmp_path / "out/generation_config.json").read_text())["temperature"] == 0.6


def test_a_model_type_that_replaces_the_pipeline_fails_naming_config_json(cli, folders, tmp_path):
    old = tokenizer_for("gpt2")
    result = cli(*folders(model_for("qwen2", old), old, trained("metaspace", BART)))
    assert result.exit_code == 1
    assert "config.json" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_failure_leaves_the_last_output(cli, folders, tmp_path):
    old = tokenizer_for("bart")
    arguments = folders(model_for("bart"), old, old)
    assert cli(*arguments).exit_code == 0
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    save(tmp_path / "new", trained("bytes", {"bos": "<s>", "eos": "</s>"}, tiny.BART_TEMPLATE))
    result = cli(*arguments)
    assert result.exit_code == 1
    assert "special_tokens.pad" in result.stderr
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_model_saved_without_its_tokenizer_needs_it_named(cli, tmp_path):
    model, old = (
        save(tmp_path / "model", model_for("gpt2")),
        save(tmp_path / "old", tokenizer_for("gpt2")),
    )
    arguments = "adapt", model, old, "--out", tmp_path / "out"
    assert "--old-tokenizer" in cli(*arguments).stderr
    assert cli(*arguments, "--old-tokenizer", old).exit_code == 0


def cut_short(path):
    path.write_bytes(path.read_bytes()[:1000])


def without_embeddings(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({k: v.clone() for k, v in weights.items() if "wte" not in k}, folder / "part")
    (folder / "part").replace(folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda f: (f / "config.json").unlink(), "has no config.json"),
        (lambda f: (f / "config.json").write_text("{"), "not valid JSON"),
        (lambda f: (f / "generation_config.json").write_text("{"), "not valid JSON"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "never opened"),
        (lambda f: cut_short(f / "model.safetensors"), "cannot load"),
        (without_embeddings, "lack `lm_head.weight`"),
        (lambda f: edit(f / "config.json", architectures=["Own"]), "names no class"),
        (lambda f: edit(f / "config.json", model_type="own"), "tokbuild.adapt"),
        (lambda f: edit(f / "config.json", vocab_size=999), "cannot load"),
        (lambda f: (f / "model.safetensors.index.json").write_text('{"weight_map": 1}'), "index"),
    ],
)
def test_a_broken_model_gets_a_message(cli, folders, tmp_path, spoil, expected):
    arguments = folders(model_for("gpt2"), tokenizer_for("gpt2"), tokenizer_for("gpt2"))
    spoil(tmp_path / "model")
    result = cli(*arguments)
    assert result.exit_code == 1
    assert expected in result.stderr
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_the_output(cli, folders, tmp_path):
    arguments = folders(model_for("gpt2"), tokenizer_for("gpt2"), tokenizer_for("gpt2"))
    assert "is also an input" in cli(*arguments[:-1], tmp_path / "model").stderr
