"""What the rules let through, each runtime reproduces: on random pipelines and random text."""

from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.formats.export.pipelines import ANY_TEXT, SPECIALS, TEXTS, needs_llama_cpp, trained
from tokbuild import TokbuildError
from tokbuild.formats.export.checked import compare_ids, converted, obstacles_to


def some(*steps):
    return st.lists(st.sampled_from(steps), max_size=2, unique=True)


def split(regex, behavior="Isolated"):
    return f"{{type: Split, pattern: {{Regex: '{regex}'}}, behavior: {behavior}}}"


NORMALIZERS = some(
    *("Prepend", "Nmt", "Lowercase", "Strip"),
    "{type: Replace, pattern: {String: a}, content: bb}",
    "{type: Replace, pattern: {String: ' '}, content: ▁}",
    "{type: Replace, pattern: {Regex: ' {2,}'}, content: ' '}",
)
SPACES = st.sampled_from(
    [
        *(f"{{type: Metaspace, prepend_scheme: {s}}}" for s in ("never", "first", "always")),
        "{type: Metaspace, prepend_scheme: never, split: false}",
        "WhitespaceSplit, {type: Metaspace, prepend_scheme: always}",
    ]
)
CUTS = some(
    *("Digits", "Punctuation", "{type: Digits, individual_digits: true}"),
    *(split(r"\d+"), split("[a.]", "MergedWithNext"), split(r"\s", "MergedWithPrevious")),
    split(r"\d{1,2}"),
)
MODELS = st.sampled_from(
    [
        *("{type: BPE, byte_fallback: true}", "{type: BPE, fuse_unk: true}"),
        *("{type: BPE, byte_fallback: true, ignore_merges: true}", "Unigram"),
        "{type: Unigram, byte_fallback: true}",
    ]
)


@pytest.mark.parametrize("format", ["sentencepiece", pytest.param("gguf", marks=needs_llama_cpp)])
@settings(max_examples=settings().max_examples // 10)
@given(NORMALIZERS, SPACES, CUTS, MODELS, st.lists(ANY_TEXT, min_size=5))
def test_a_pipeline_with_no_fatal_obstacle_gives_the_same_ids(
    format, normalizers, spaces, cuts, model, texts
):
    body = f"{SPECIALS}model: {model}\nnormalizer: [{', '.join(normalizers)}]\n"
    try:
        definition = trained(f"{body}pre_tokenizer: [{', '.join([spaces, *cuts])}]")
    except TokbuildError:
        assume(False)
    assume(all(obstacle.left_out for obstacle in obstacles_to(format, definition)))
    loaded = converted(format, definition, Path("unwritten")).loaded
    assert compare_ids(format, loaded, [*TEXTS, *texts]) > len(TEXTS)
