"""The one name, format and meaning of each figure, wherever it is shown."""

from typing import NamedTuple


class Figure(NamedTuple):
    label: str
    format: str
    meaning: str


FIGURES = {
    "documents": Figure("documents", ",", "The number of texts in the sample."),
    "bytes": Figure("bytes", ",", "Their size in UTF-8."),
    "words": Figure("words", ",", "Words between white space, or as they were pre-split."),
    "tokens": Figure("tokens", ",", "Without those that the post-processor adds."),
    "bytes_per_token": Figure(
        "bytes per token",
        ".3f",
        "Compression. Higher is better, unless unknown tokens or dropped text bought it.",
    ),
    "tokens_per_word": Figure(
        "tokens per word", ".3f", "Fertility. Left out for text with no spaces between its words."
    ),
    "unknown_rate": Figure("unknown", ".2%", "The share of tokens that are the unknown token."),
    "dropped_rate": Figure(
        "dropped", ".2%", "The share of the text that a BPE without an unknown token skips."
    ),
    "byte_fallback_rate": Figure(
        "byte fallback",
        ".2%",
        "The share of tokens that hold raw bytes, such as <0xCE>, and not only whole characters.",
    ),
    "vocabulary_use": Figure(
        "vocabulary use", ".1%", "The share of the vocabulary that occurs. It grows with the text."
    ),
    "renyi_efficiency": Figure(
        "Rényi efficiency", ".3f", "Rényi entropy of order 2.5 over its maximum: 1 is even use."
    ),
    "megabytes_per_second": Figure("MB/s", ".1f", "One batch on all cores. It varies by run."),
    "cost_ratio": Figure(
        "cost ratio", ".3f", "The dearest language's tokens over the cheapest's, on parallel text."
    ),
    "gini": Figure("Gini", ".3f", "The inequality of the languages' tokens: 0 if all are equal."),
    "rare_tokens": Figure(
        "rare tokens", ".2%", "The share of learned tokens that the corpus uses under 10 times."
    ),
}


def label(field: str) -> str:
    return FIGURES[field].label


def shown(field: str, value: float | None) -> str:
    """A rate that is above zero never reads as zero: 0.00001 -> "<0.01%"."""
    if value is None:
        return "n/a"
    text = format(value, FIGURES[field].format)
    is_hidden = value > 0 and text.endswith("%") and not text.strip("0.%")
    return f"<{text[:-2]}1%" if is_hidden else text


def change(old: float, new: float) -> str:
    return f"{new / old - 1:+.1%}" if old else ""
