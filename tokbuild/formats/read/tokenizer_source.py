"""From a tokenizer's files to its definition: by the format's reader, or through transformers."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tokbuild.diagnostics import Diagnostic, TokbuildError, counted
from tokbuild.formats.read.auto_tokenizer import WITHOUT_TRANSFORMERS
from tokbuild.formats.read.conversion import convert
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.file_faults import file_faults, located, table_faults
from tokbuild.formats.read.registry import ImportFormat, format_of
from tokbuild.formats.read.tokenizer_files import (
    CONFIG,
    MERGES,
    MODELS,
    OLD_SETTINGS,
    TOKENIZER,
    Files,
    digests_of,
    main_file,
)
from tokbuild.formats.read.wrapper_config import (
    names_a_class,
    settings_add_tokens,
    stated_settings,
    wrapper_of,
)
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition

_MAX_FAULTS = 10


@dataclass(frozen=True)
class TokenizerSource:
    """A tokenizer's files, found and recognised but not yet read."""

    name: str
    files: Files
    format: ImportFormat
    folder: Path | None  # set if a folder was named
    revision: str | None
    options: ReadOptions

    @classmethod
    def of(
        cls, name: str, files: Files, folder: Path | None, commit: str | None, options: ReadOptions
    ) -> Self:
        """Files the vocabulary under the name that its content calls for."""
        format = format_of(main := main_file(files))
        if (options.pattern is not None or options.special_tokens) and not format.takes_pattern:
            message = f"`{name}` is no tiktoken file, so it has its own pattern and tokens"
            raise TokbuildError.of(message, "remove `pattern` and `special_tokens`", ("base",))
        names = format.file_names
        files = {names[0] if p == main and n not in names else n: p for n, p in files.items()}
        return cls(name, files, format, folder, commit, options)

    def digests(self) -> dict[str, str]:
        return digests_of(self.files)

    @property
    def follows_transformers(self) -> bool:
        """Whether the tokenizer is what AutoTokenizer makes of the folder, not the file alone."""
        if not self.folder or self.options.pipeline == "file" or not self.format.is_in_transformers:
            return False
        has_settings = not self.files.keys().isdisjoint((CONFIG, *OLD_SETTINGS))
        loads_without_class = not self.files.keys().isdisjoint((TOKENIZER, MODELS[0]))
        return (has_settings and loads_without_class) or names_a_class(self.files)

    def draft(self) -> Draft | None:
        """The parsed files; None if they are left to transformers."""
        if self.follows_transformers and self.files.keys().isdisjoint((TOKENIZER, MERGES)):
            return None
        return self.format.reader.read(self.files, self.options)

    def definition(self, draft: Draft | None, is_repaired: bool = False) -> Definition:
        """The tokenizer as it loads: a folder's config files may change the draft."""
        if draft:
            self._refuse(draft, draft.guesses + draft.unreadable)
        if draft and not self._needs_conversion(draft):
            file, settings = self._padded(draft.file), draft.settings | stated_settings(self.files)
            self._refuse(draft, file_faults(file))
        else:
            if draft:
                self._refuse(draft, list(table_faults(draft.file.model)))
            stand_in = draft.file if draft and TOKENIZER in self.files else None
            converted = convert(self.files, self.name, stand_in, is_cached=not is_repaired)
            file, settings = self._padded(converted.file), converted.settings
            if faults := converted.unreadable + file_faults(file):  # which no repair would mend
                message = f"that is what transformers makes of `{self.name}`"
                summary = Diagnostic(message, WITHOUT_TRANSFORMERS, ("base",))
                raise TokbuildError(*faults[:_MAX_FAULTS], summary)
        return Definition(file, wrapper_of(file, settings, self.files))

    def _padded(self, file: TokenizerFile) -> TokenizerFile:
        """AutoTokenizer pads by its own settings, so a folder's wrong `padding` does no harm."""
        pad = file.padding
        is_wrong = self.folder and pad and file.token_ids().get(pad.pad_token) != pad.pad_id
        return file.replace(padding=None) if is_wrong else file

    def _needs_conversion(self, draft: Draft) -> bool:
        return self.follows_transformers and (
            names_a_class(self.files) or settings_add_tokens(draft.file, self.files)
        )

    def _refuse(self, draft: Draft, faults: list[Diagnostic]) -> None:
        if faults:
            # A command cannot name a subfolder on the Hub, but it can name the downloaded copy.
            is_nested = self.folder and self.revision not in (None, self.folder.name)
            name = shlex.quote(str(self.folder) if is_nested else self.name)
            summary = Diagnostic(
                f"`{self.name}` has {counted(len(faults), 'fault')}",
                f"`tokbuild verify {name} --repair DIR` lists them, and writes a mended copy",
                ("base",),
            )
            raise TokbuildError(*located(faults[:_MAX_FAULTS], draft.locate), summary)
