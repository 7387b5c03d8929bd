import shutil
from pathlib import Path

import pytest
import yaml
from transformers import AutoTokenizer

import tokbuild
from tokbuild.recipe.starters import TEMPLATES

RECIPES = Path(__file__).parent.parent / "recipes"
# A recipe with a `base` needs the Hub.
NAMES = sorted(p.stem for p in RECIPES.glob("*.yaml") if b"\nbase:" not in p.read_bytes())
SHIPPED_AS = {
    "bert": "chinese_bert",
    "ctc": "speech_ctc",
    "dna": "dna_bpe",
    "kmer": "dna_kmer",
    "llama2": "llama2_bpe",
    "llama3": "llama3_chat",
    "llm": "llm",
    "protein": "protein_bpe",
    "t5": "t5_unigram",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Build a shipped recipe in a copy of its folder, against its committed lock."""
    folder = shutil.copytree(RECIPES, tmp_path_factory.mktemp("shipped") / "recipes")
    return lambda name: tokbuild.build(folder / f"{name}.yaml", folder / "build", locked=True).path


def settings(path):
    """A recipe without its corpus and the settings that depend on it."""
    recipe = yaml.safe_load(path.read_bytes())
    for key in ("vocab_size", "whole_characters"):
        recipe.get("trainer", {}).pop(key, None)
    own = ("description", "corpus", "evaluation", "expect")
    return {key: value for key, value in recipe.items() if key not in own}


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_recipe_builds_what_its_lock_records(built, name):
    assert (built(name) / "tokenizer.json").is_file()
    assert yaml.safe_load((RECIPES / f"{name}.yaml").read_bytes())["expect"]["examples"]


@pytest.mark.parametrize("template", SHIPPED_AS)
def test_a_template_is_its_shipped_recipe(template):
    assert settings(TEMPLATES[template]) == settings(RECIPES / f"{SHIPPED_AS[template]}.yaml")


def test_a_glycan_splits_as_its_lexer_does_with_no_lexer_present(built):
    glycan = "QuiNAlaAc(b1-4)GalNAcA(a1-4)GalOAc(a1-2)QuiNAlaAc"
    tokens = AutoTokenizer.from_pretrained(built("glycan")).tokenize(glycan)
    assert (len(tokens), "".join(tokens)) == (33, glycan)


def test_japanese_words_need_only_the_plain_call(built):
    tokenizer = AutoTokenizer.from_pretrained(built("japanese_words"))
    batch = tokenizer(["保存", "し", " LibreOffice"], is_split_into_words=True)
    assert batch.word_ids() == [None, 0, 1, 2, None]
    assert tokenizer.decode(batch.input_ids) == "<s>保存し LibreOffice</s>"


def test_a_chat_has_one_first_token_and_ends_each_turn(built):
    tokenizer = AutoTokenizer.from_pretrained(built("llama3_chat"))
    chat = [{"role": "user", "content": "Hi"}]
    ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    assert tokenizer.decode(ids) == (
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\nHi<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n"
    )
