import pytest

from tokbuild import Recipe, TokbuildError
from tokbuild.recipe.variants import parse_choices, variant_of

RECIPE = {
    "corpus": "a.txt",
    "pre_tokenizer": [{"type": "Split", "pattern": {"Preset": "gpt2"}}, "ByteLevel"],
    "model": "BPE",
    "trainer": {"vocab_size": 300},
    "special_tokens": {"pad": "<pad>", "reserved": 2, "bos": "<s>"},
    "balance": True,
}
LLAMA3 = [{"type": "Split", "pattern": {"Preset": "llama3"}}, "ByteLevel"]


@pytest.mark.parametrize(
    ("key", "value", "written"),
    [
        ("trainer.vocab_size", 400, {"vocab_size": 400}),
        ("trainer.min_frequency", 2, {"vocab_size": 300, "min_frequency": 2}),
        ("model", "Unigram", "Unigram"),
        ("model.dropout", 0.1, {"type": "BPE", "dropout": 0.1}),
        ("normalizer", None, None),
        ("corpus.0.weight", 2, {"files": "a.txt", "weight": 2}),
        ("corpus.weight", 2, {"files": "a.txt", "weight": 2}),
        ("pre_tokenizer.0.pattern.Preset", "llama3", LLAMA3),
        ("balance.max_cost_ratio", 1.2, {"max_cost_ratio": 1.2}),
        ("special_tokens.pad", "<p>", {"pad": "<p>", "reserved": 2, "bos": "<s>"}),
    ],
)
def test_a_variant_is_the_recipe_as_if_written_so(key, value, written):
    variant = variant_of(Recipe.model_validate(RECIPE), {key: value})
    expected = Recipe.model_validate(RECIPE | {key.split(".")[0]: written})
    assert variant.model_dump(exclude_unset=True) == expected.model_dump(exclude_unset=True)
    assert variant.special_tokens.in_order() == expected.special_tokens.in_order()


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("trainer.vocabsize", "did you mean `vocab_size`"),
        ("vocab_size", "set `trainer.vocab_size`"),
        ("corpus[1].weight", "has no item `1`"),
        ("trainer.vocab_size.most", "must be a whole number"),
    ],
)
def test_a_wrong_key_is_named(key, message):
    with pytest.raises(TokbuildError, match=message):
        variant_of(Recipe.model_validate(RECIPE), {key: 500})


def test_values_are_read_as_in_a_recipe():
    text = "a.b = 1, 0.5,true,null,NFC,'x,y',{type: BPE, dropout: 0.1},[NFD, Lowercase]"
    mapping = {"type": "BPE", "dropout": 0.1}
    values = [1, 0.5, True, None, "NFC", "x,y", mapping, ["NFD", "Lowercase"]]
    assert parse_choices(text) == ("a.b", values)


@pytest.mark.parametrize("text", ["a", "a=", "=1", "a=1,,2", "a={", "a=1]: [2"])
def test_malformed_values_are_refused(text):
    with pytest.raises(TokbuildError):
        parse_choices(text)
