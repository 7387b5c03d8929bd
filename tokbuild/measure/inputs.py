"""The names and the sample text with which tokenizers are reviewed."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tokbuild.bundle.lock import Lock
from tokbuild.corpus.sources import OpenSource
from tokbuild.formats.read.tokenizer_files import files_of, settings_files
from tokbuild.loading import names_recipe, open_tokenizer
from tokbuild.recipe.job import Job
from tokbuild.recipe.model import Recipe
from tokbuild.schema.sample_texts import awkward_texts
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition
from tokbuild.verify.measurement import Sample, recipe_sample, take_sample


def open_pair(old: str, new: str) -> tuple[Definition, Definition]:
    """Where one is a file on its own, there are no wrapper settings to compare."""
    before, after = open_tokenizer(old), open_tokenizer(new)
    paths = (path for path in map(Path, (old, new)) if path.exists() and not names_recipe(path))
    if not all(settings_files(files_of(path)) for path in paths):
        return Definition(before.file), Definition(after.file)
    return before, after


def choose_sample(
    sources: Sequence[OpenSource], names: Iterable[str | Path], file: TokenizerFile
) -> Sample:
    """From `sources`, else from the first recipe among `names` that has text, else built in."""
    return sample_of(jobs_among(names), sources) or built_in_sample(file)


def sample_of(
    jobs: Iterable[Job], sources: Sequence[OpenSource], max_bytes: int | None = None
) -> Sample | None:
    if sources:
        return take_sample(sources, max_bytes=max_bytes)
    for job in jobs:
        with job.recipe.locating():
            if (sample := recipe_sample(job, max_bytes)).texts:
                return sample
    return None


def built_in_sample(file: TokenizerFile) -> Sample:
    kind = "the built-in test sentences (`--corpus` takes yours)"
    return Sample(kind, {"built-in": [*awkward_texts(file)]})


def jobs_among(names: Iterable[str | Path]) -> Iterator[Job]:
    for recipe in map(Recipe.from_file, filter(names_recipe, names)):
        with recipe.locating():
            job = Job(recipe, Lock(recipe).pins)
        yield job


def files_read(jobs: Sequence[Job], sources: Sequence[OpenSource]) -> list[Path]:
    """The local files of these sources and of the jobs' own."""
    paths = [path for job in jobs for path in job.named_paths.values()]
    sources = [*sources, *(source for job in jobs for source in job.corpus + job.evaluation)]
    sources += [source.parallel for source in sources if source.parallel]
    return paths + [Path(file.path) for source in sources for file in source.files]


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
