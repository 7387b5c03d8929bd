"""Importing an existing tokenizer, from a path or the Hub, so that it keeps its behaviour."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tokbuild.diagnostics import Diagnostic, TokbuildError, counted
from tokbuild.formats import hub
from tokbuild.formats.read import conversion
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.file_faults import file_faults, located, table_faults
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.registry import FORMATS
from tokbuild.formats.read.tokenizer_files import MODELS, TOKENIZER, Files, files_in, files_of
from tokbuild.formats.read.tokenizer_json import read_draft
from tokbuild.formats.read.wrapper_config import read_settings, wrapper_of
from tokbuild.schema.post_processors import TemplateProcessing, TextPiece
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import disk_errors, file_digest

_FILE_ENDINGS = (".json", ".txt", ".model", ".tiktoken", ".yaml", ".yml")
_MAX_FAULTS = 10


@dataclass(frozen=True)
class Imported:
    definition: Definition
    revision: str | None  # the commit, if it came from the Hub
    digests: dict[str, str]  # file name to SHA-256


@dataclass(frozen=True)
class TokenizerSource:
    """A tokenizer's files, found but not yet read."""

    name: str
    files: Files
    folder: Path | None = None  # set if a folder was named, which is read as AutoTokenizer does
    revision: str | None = None

    def digests(self) -> dict[str, str]:
        with disk_errors("read", Path(self.name)):
            return {name: file_digest(self.files[name]) for name in sorted(self.files)}

    def draft(self, pattern: str | None = None, special_tokens: Sequence[str] = ()) -> Draft | None:
        """The parsed files; None if only transformers can read them."""
        format = next(format for format in FORMATS if format.recognises(self.files))
        if (pattern is not None or special_tokens) and not format.takes_options:
            message = f"`{self.name}` is no tiktoken file, so it has its own pattern and tokens"
            raise TokbuildError.of(message, "remove `pattern` and `special_tokens`", ("base",))
        return format.read and format.read(self.files, ReadOptions(pattern, special_tokens))

    def definition(self, draft: Draft | None, is_repaired: bool = False) -> Definition:
        """The tokenizer as it loads: a folder's config files may change the draft."""
        files, settings = self.files, read_settings(self.files)
        if draft:
            self._refuse(draft, draft.guesses + draft.unreadable)
        if draft is None or self._needs_transformers(draft):
            if draft:
                self._refuse(draft, list(table_faults(draft.file.model)))
            file = draft.file if draft and TOKENIZER in files else None
            digests = None if is_repaired else self.digests()
            text, settings = conversion.convert(files, self.name, file, digests)
            draft = replace(read_draft(JsonText(Path(TOKENIZER), text)), locate=lambda key: None)
            processor = draft.file.post_processor
            if isinstance(processor, TemplateProcessing) and _adds_nothing(processor):
                draft.file = draft.file.replace(post_processor=file and file.post_processor)
        pad = draft.file.padding
        if self.folder and pad and draft.file.token_ids().get(pad.pad_token) != pad.pad_id:
            draft.file = draft.file.replace(padding=None)  # AutoTokenizer pads by its own settings
        self._refuse(draft, draft.unreadable + file_faults(draft.file))
        return Definition(draft.file, wrapper_of(draft.file, settings, files))

    def _needs_transformers(self, draft: Draft) -> bool:
        if self.folder is None or not self.files.keys().isdisjoint(MODELS):
            return False
        return conversion.names_a_class(self.files) or (
            TOKENIZER in self.files and conversion.settings_add_tokens(draft.file, self.files)
        )

    def _refuse(self, draft: Draft, faults: list[Diagnostic]) -> None:
        if faults:
            command = f"tokbuild verify {shlex.quote(self.name)} --repair DIR"
            summary = Diagnostic(
                f"`{self.name}` has {counted(len(faults), 'fault')}",
                f"`{command}` lists them, and writes a mended copy",
                ("base",),
            )
            raise TokbuildError(*located(faults[:_MAX_FAULTS], draft.locate), summary)


def read_tokenizer(
    source: str | Path,
    *,
    root: Path = Path(),
    revision: str | None = None,
    pattern: str | None = None,
    special_tokens: Sequence[str] = (),
) -> Imported:
    """Read a Hub model, a folder, or a file of any kind that a recipe's `base` takes.

    `pattern` (a regex) and `special_tokens` (in id order) complete a tiktoken file.
    """
    found = find_tokenizer(source, root, revision)
    draft = found.draft(pattern, special_tokens)
    return Imported(found.definition(draft), found.revision, found.digests())


def find_tokenizer(
    source: str | Path, root: Path = Path(), revision: str | None = None
) -> TokenizerSource:
    """A path below `root` if there is one, or else a Hub id. A Path is never a Hub id."""
    path, name = root / os.path.expanduser(source), str(source)
    if os.path.exists(path):
        if revision is not None:
            message = f"`{name}` is a local path, so it has no `revision`"
            raise TokbuildError.of(message, "remove `revision`", ("base", "revision"))
        with disk_errors("read", path):
            return TokenizerSource(name, files_of(path), path if path.is_dir() else None)
    is_path = isinstance(source, Path) or name.endswith(_FILE_ENDINGS)
    if is_path or not hub.is_hub_id(name) or ("/" in name and path.parent.is_dir()):
        raise TokbuildError.of(f"`{path}` does not exist", "check the path", ("base",))
    snapshot = hub.fetch(name, revision)
    return TokenizerSource(name, files_in(snapshot), snapshot, snapshot.name)


def _adds_nothing(template: TemplateProcessing) -> bool:
    """transformers puts such a template where there was no post-processor."""
    return all(isinstance(piece, TextPiece) for piece in template.single + template.pair)
