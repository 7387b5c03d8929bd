"""A recipe's `base`, found and imported."""

from pathlib import Path
from typing import TYPE_CHECKING

from tokbuild.recipe.base_section import BaseSource
from tokbuild.recipe.resolve.text_steps import plain_pattern
from tokbuild.schema.component import pattern_text

if TYPE_CHECKING:
    from tokbuild.formats.read.importing import Imported
    from tokbuild.formats.read.tokenizer_source import TokenizerSource


def find_base(base: BaseSource, root: Path, commit: str | None) -> "TokenizerSource":
    """`commit` is the lock's, which takes the place of the recipe's `revision`."""
    from tokbuild.formats.read.draft import ReadOptions
    from tokbuild.formats.read.importing import find_tokenizer

    pattern = pattern_text(plain_pattern(base.pattern)) if base.pattern else None
    options = ReadOptions(pattern, base.special_ids, base.pipeline, base.allow_differences)
    return find_tokenizer(base.source, root, commit or base.revision, base.subfolder or "", options)


def read_base(base: BaseSource, root: Path, commit: str | None) -> "Imported":
    from tokbuild.formats.read.importing import import_tokenizer

    return import_tokenizer(find_base(base, root, commit))
