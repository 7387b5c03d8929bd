"""Diagnostics for a tokenizer's files, which need not load in the library."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from tokenizers import Tokenizer

from tokbuild.diagnostics import Diagnostic, Location, collecting, library_errors, quoted
from tokbuild.formats.read.draft import Draft
from tokbuild.formats.read.file_faults import file_faults, located, repeats
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_files import CONFIG, TOKENIZER
from tokbuild.formats.read.tokenizer_source import TokenizerSource
from tokbuild.formats.read.wrapper_config import named_tokens
from tokbuild.schema.models import WordLevel
from tokbuild.schema.sample_texts import SENTENCES
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.atomic_files import disk_errors, file_digest, written_files
from tokbuild.system.panics import hiding_panics

_DOCUMENTATION = ("README.md", "vocab.tsv")
_PARTS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


def modified_files(folder: Path) -> Iterator[Diagnostic]:
    """The files of a bundle that are no longer as its build wrote them."""
    if not (written := written_files(folder)):
        return
    with disk_errors("read", folder):
        present = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
        for name, digest in written.items():
            if name not in present or file_digest(present[name]) != digest:
                yield Diagnostic(
                    f"`{name}` {'has changed' if name in present else 'has gone'} since the build",
                    "build it again, or restore the file",
                    location=Location(str(folder / name)),
                    severity="warning" if name in _DOCUMENTATION else "error",
                )


def byte_order_marks(source: TokenizerSource) -> Iterator[Diagnostic]:
    for path in source.files.values():
        with disk_errors("read", path), path.open("rb") as file:
            if path.suffix == ".json" and file.read(3) == codecs.BOM_UTF8:
                message = f"`{path.name}` starts with a byte order mark, which its loaders refuse"
                yield Diagnostic(message, "save it without one", (), Location(str(path), 1))


def draft_faults(draft: Draft) -> list[Diagnostic]:
    """Every fault of serialization, ids and merges, in the order of their lines."""
    found = [*draft.corrections, *draft.guesses, *draft.unreadable, *file_faults(draft.file)]
    found = located([*found, *repeats(draft.file.model, "warning")], draft.locate)
    return sorted(
        found, key=lambda f: (f.location.path, f.location.line or 0) if f.location else ("", 0)
    )


def refused_parts(draft: Draft) -> list[Diagnostic]:
    """Components that fit the schema, but that the library refuses: a bad regex or table."""
    found: list[Diagnostic] = []
    for part in _PARTS:
        alone = TokenizerFile(model=WordLevel()).replace(**{part: getattr(draft.file, part)})
        with collecting(found, (part,)):
            alone.runtime()
            alone.words(SENTENCES[1])
    return located(found, draft.locate)


def load_failure(source: TokenizerSource) -> list[Diagnostic]:
    """The library's own error for the unmodified file, in case the other checks missed a fault."""
    found: list[Diagnostic] = []
    if path := source.files.get(TOKENIZER):
        help = "`--repair` writes it in the library's spelling"
        with (
            collecting(found),
            hiding_panics(),
            library_errors(f"tokenizers cannot load `{path}`", help),
        ):
            Tokenizer.from_file(str(path))
    return found


def unknown_roles(source: TokenizerSource, file: TokenizerFile) -> Iterator[Diagnostic]:
    if CONFIG not in source.files:
        return
    config, ids = JsonText(source.files[CONFIG]), file.token_ids()
    for key, token in named_tokens(config.mapping()):
        if token not in ids:
            message = f"`{key[0]}` names {quoted(token)}, so the vocabulary grows by it on loading"
            help = "add it to the tokenizer, or remove it here"
            yield Diagnostic(message, help, key, config.locate(key), "warning")
