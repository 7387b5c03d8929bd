"""The names and the sample text with which tokenizers are reviewed."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tokbuild.corpus.document import Document
from tokbuild.formats.read.tokenizer_files import CONFIG, OLD_SETTINGS, TEMPLATE, files_of
from tokbuild.loading import names_recipe, open_tokenizer
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.checks import awkward_texts

SAMPLE_BYTES = 300_000


class Sample(NamedTuple):
    source: str  # in words, without users' text
    documents: list[Document]


def open_pair(old: str, new: str) -> tuple[Definition, Definition]:
    """Where one is a file on its own, there are no wrapper settings to compare."""
    before, after = open_tokenizer(old), open_tokenizer(new)
    paths = (path for path in map(Path, (old, new)) if path.exists() and not names_recipe(path))
    if any(files_of(path).keys().isdisjoint((CONFIG, TEMPLATE, *OLD_SETTINGS)) for path in paths):
        return Definition(before.file), Definition(after.file)
    return before, after


def choose_sample(corpus: Path | None, names: Iterable[str | Path], file: TokenizerFile) -> Sample:
    """From `corpus`, else from the first recipe among `names` that has text, else built in."""
    if corpus:
        from tokbuild.corpus.sources import sample_file

        return Sample("the given corpus", [*sample_file(corpus, SAMPLE_BYTES)])
    for name in names:
        if names_recipe(name) and (sample := _recipe_sample(name)):
            return sample
    return Sample("the built-in test sentences (`--corpus` takes yours)", [*awkward_texts(file)])


def files_named(tokenizers: Iterable[str], corpora: Iterable[Path | None]) -> list[Path]:
    """The local files that a command's arguments name, once they have been opened."""
    paths = list(map(Path, filter(os.path.exists, map(os.path.expanduser, tokenizers))))
    tables = (files_of(path) for path in paths if not names_recipe(path))
    return [*paths, *(path for files in tables for path in files.values()), *filter(None, corpora)]


def labels_for(names: Iterable[str | Path]) -> dict[str, str]:
    """Each name as it may be published: absolute paths are cut to their distinguishing ends."""
    parts = {str(name): Path(name).parts for name in names}
    labels, seen = {}, Counter[str]()
    for name, own in parts.items():
        kept = 2 if own[-1:] == ("tokenizer.json",) else 1
        while any(other != own and other[-kept:] == own[-kept:] for other in parts.values()):
            kept += 1
        label = "/".join(own[1:][-kept:]) if os.path.isabs(name) else name
        seen[label] += 1
        labels[name] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return labels


def _recipe_sample(path: str | Path) -> Sample | None:
    from tokbuild.bundle.lock import Lock
    from tokbuild.recipe.job import Job
    from tokbuild.recipe.model import Recipe

    recipe = Recipe.from_file(path)
    with recipe.locating():
        job = Job(recipe, Lock(recipe).pins)
        sources = job.evaluation or job.corpus
        documents = [d for source in sources for d in source.sample(SAMPLE_BYTES // len(sources))]
    kind = "held-out text" if job.evaluation else "corpus"
    return Sample(f"the recipe's {kind}", documents) if documents else None
