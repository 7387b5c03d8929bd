"""Settings that suit a corpus: what its documents are, and a size that it can fill."""

from bisect import bisect
from pathlib import Path
from typing import Any

from tokbuild.builder import train
from tokbuild.corpus.decoding import format_of
from tokbuild.corpus.readers.registry import PLAIN_TEXT
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import OpenSource, open_corpus
from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.starters.drafts import FittedCorpus, has_exact_size
from tokbuild.recipe.yaml_document import Document

_SAMPLE_BYTES = 100_000
_TRIAL_BYTES = 30_000_000
_ROUND_SIZES = (300, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000)
_WRAPPED_WIDTH = 100


def fit_corpus(sources: list[OpenSource], template: str | None) -> FittedCorpus:
    """`template` is the text of the starter recipe, if the new one is made from one."""
    entries = [_entry(opened) for opened in sources]
    data = Document(template, "template").data if template else {}
    return FittedCorpus(entries, choose_size(data, entries) if has_exact_size(data) else None)


def _entry(opened: OpenSource) -> dict[str, Any]:
    """A source as the recipe will have it."""
    source = opened.source
    entry = source.model_dump(exclude_unset=True) | {"files": source.files[0]}
    if all(format_of(file, source) == PLAIN_TEXT for file in opened.files):
        return entry if "sample_by" in entry else entry | {"sample_by": choose_sample_by(source)}
    opened.probe()  # a missing `--column` should not wait for the build
    return entry


def choose_sample_by(as_given: Source) -> str:
    """`document` for indented code, `paragraph` for wrapped prose, and else `line`."""
    (whole,) = open_corpus([as_given.replace(sample_by="document")], Path())
    lines = [line for text in whole.sample(_SAMPLE_BYTES) for line in "".join(text).splitlines()]
    nonblank = [line for line in lines if line.strip()]
    if sum(line[0] in " \t" for line in nonblank) > len(nonblank) / 3:
        return "document"
    blank = len(lines) - len(nonblank)
    is_wrapped = sum(len(line) > _WRAPPED_WIDTH for line in nonblank) <= len(nonblank) / 100
    return "paragraph" if is_wrapped and len(nonblank) / 30 < blank < len(nonblank) / 2 else "line"


def choose_size(template: dict[str, Any], sources: list[dict[str, Any]]) -> int:
    """A round size, at most the template's, and if possible half of what the corpus can fill."""

    def trained_size(size: int) -> int:
        settings = {"vocab_size": size, "allow_smaller": True}
        trial = template | {
            "corpus": [entry | {"max_bytes": _TRIAL_BYTES // len(sources)} for entry in sources],
            "trainer": template["trainer"] | settings,
        }
        return len(train(Job(Recipe.model_validate(trial))).file.token_ids())

    default: int = template["trainer"]["vocab_size"]
    largest = trained_size(2 * default)
    sizes = sorted(size for size in {*_ROUND_SIZES, default} if size <= min(default, largest))
    for size in sizes[max(bisect(sizes, largest / 2) - 1, 0) :]:
        try:
            return trained_size(size)
        except TokbuildError:  # the alphabet alone needs more
            continue
    return largest
