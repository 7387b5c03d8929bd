"""A finished build: its result, and the record that tells whether it is still up to date."""

import importlib.metadata
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter
from tokenizers import Tokenizer

from tokbuild.bundle.lock import lock_text
from tokbuild.formats.export.registry import programs_for
from tokbuild.recipe.job import Job
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import file_digest, foreign_files, written_files
from tokbuild.system.disk_cache import code_digest, key_of
from tokbuild.verify.checks import Check
from tokbuild.verify.report import Report

RECORD = ".tokbuild-build.json"

# Those that read the inputs, compute, write the files or test them. Some are optional.
_LIBRARIES = (
    *("datasets", "fonttools", "huggingface_hub", "pyarrow", "pydantic", "pyyaml"),
    *("llvmlite", "numba", "numpy"),
    *("gguf", "jinja2", "mistral-common", "protobuf", "sentencepiece", "tiktoken"),
    *("tokenizers", "transformers"),
)


@dataclass(frozen=True)
class Record:
    """Kept in the bundle, so that an unchanged recipe gets its report and lock without a build."""

    inputs: str | None
    lock: str
    report: Report


@dataclass(frozen=True)
class BuildResult:
    path: Path
    report: Report
    up_to_date: bool

    @property
    def checks(self) -> list[Check]:
        return self.report.checks

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.path / "tokenizer.json"))


def write_record(folder: Path, job: Job, definition: Definition, report: Report) -> Record:
    inputs = _inputs(job) if job.is_repeatable else None
    record = Record(inputs, lock_text(job, definition, report), report)
    (folder / RECORD).write_bytes(TypeAdapter(Record).dump_json(record))
    return record


def current_record(folder: Path, job: Job) -> Record | None:
    """The folder's record, if these inputs made it and no file in it has changed since."""
    digests = written_files(folder)
    if RECORD not in digests or any(
        name.endswith((".json", ".jinja")) for name in foreign_files(folder)
    ):
        return None
    with suppress(OSError, ValueError):
        if all(file_digest(folder / name) == digest for name, digest in digests.items()):
            record = TypeAdapter(Record).validate_json((folder / RECORD).read_bytes())
            return record if record.inputs == _inputs(job) else None
    return None


def _inputs(job: Job) -> str:
    """A digest of all that can change the bundle or the outcome of its tests."""
    recipe, programs = job.recipe, programs_for(job.recipe.runtimes)
    return key_of(
        recipe.model_dump_json(exclude_unset=True),
        [role for role, _ in recipe.special_tokens.in_order()],
        job.sources,
        [source.facts() for source in job.corpus + job.evaluation],
        code_digest(),
        sys.version,
        list(map(_release, _LIBRARIES)),
        [(status.st_size, status.st_mtime_ns) for status in map(os.stat, programs)],
    )


def _release(library: str) -> str | None:
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None
