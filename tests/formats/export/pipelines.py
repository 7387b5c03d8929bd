"""Small tokenizers of the kinds that other runtimes hold, and text that no export is checked on."""

import functools
import shutil

import pytest
import yaml
from hypothesis import strategies as st

from tests.review.samples import LINES
from tokbuild import Recipe, builder
from tokbuild.recipe.job import Job

needs_llama_cpp = pytest.mark.skipif(
    not shutil.which("llama-tokenize"), reason="llama.cpp's llama-tokenize is not on the PATH"
)

CORPUS = [*LINES, "def f(x):\n    return x...\n\n", "हिन्दी में it's  000 aaaa ....."] * 2
TEXTS = [*CORPUS, " Unseen  字 😀\r\n\tतथा 1234567 DON'T ", "  a", "a ▁ b\\n", "\n".join(LINES * 9)]
ANY_TEXT = st.lists(
    st.sampled_from([*"ab01.'S  \n\r\tέ\xa0▁字ि😀ﬁ", " is", "είναι", "...", "e\u0301"]), max_size=12
).map("".join)

SPECIALS = "special_tokens: {unk: <unk>, bos: <s>, eos: </s>}\n"
FALLBACK = SPECIALS + "model: {type: BPE, byte_fallback: true}\n"
NO_PREFIX = "pre_tokenizer: {type: Metaspace, prepend_scheme: never}\n"
LLAMA2 = FALLBACK + "normalizer: Prepend\n" + NO_PREFIX
WORDS = "pre_tokenizer: [WhitespaceSplit, {type: Metaspace, prepend_scheme: always}]\n"
T5 = SPECIALS + "model: Unigram\nnormalizer: [Nmt, NFKC]\n" + WORDS


def byte_level(preset, model="BPE"):
    steps = f"[{{type: Split, pattern: {{Preset: {preset}}}}}, ByteLevel]"
    return f"special_tokens: {{bos: <s>, eos: </s>}}\nmodel: {model}\npre_tokenizer: {steps}\n"


@functools.cache
def trained(body, portable=True):
    trainer = {"vocab_size": 420, "allow_smaller": True, "portable": portable}
    recipe = Recipe.model_validate({"trainer": trainer} | yaml.safe_load(body))
    return builder.train(Job(recipe, texts=CORPUS), threads=1)


def ids_of(definition, texts):
    encodings = definition.file.runtime().encode_batch(texts, add_special_tokens=False)
    return [encoding.ids for encoding in encodings]
