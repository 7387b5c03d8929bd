"""Importing an existing tokenizer, from a path or the Hub, so that it keeps its behaviour."""

import os
from dataclasses import dataclass
from pathlib import Path

from tokbuild import progress
from tokbuild.diagnostics import TokbuildError
from tokbuild.formats import hub
from tokbuild.formats.read.differences import Comparison
from tokbuild.formats.read.draft import ReadOptions
from tokbuild.formats.read.fidelity import check_fidelity
from tokbuild.formats.read.tokenizer_files import files_of
from tokbuild.formats.read.tokenizer_source import TokenizerSource
from tokbuild.schema.wrapper import Definition
from tokbuild.system.atomic_files import disk_errors

_FILE_ENDINGS = (".json", ".txt", ".model", ".tiktoken", ".yaml", ".yml", ".gguf", ".gz")


@dataclass(frozen=True)
class Imported:
    definition: Definition
    revision: str | None  # the commit, if it came from the Hub
    comparison: Comparison


def import_tokenizer(source: TokenizerSource) -> Imported:
    """Every way in leads through here: a recipe's `base`, and a command's argument."""
    draft = source.draft()
    definition = source.definition(draft)
    return Imported(definition, source.revision, check_fidelity(source, draft, definition))


def read_tokenizer(
    source: str | Path, *, root: Path = Path(), revision: str | None = None
) -> Imported:
    """Import for a command, which has no report, so that differences are said at once."""
    imported = import_tokenizer(find_tokenizer(source, root, revision))
    comparison = imported.comparison
    for difference in filter(None, [comparison.override, *comparison.losses]):
        progress.say(f"{source}: {difference}")
    return imported


def find_tokenizer(
    source: str | Path,
    root: Path = Path(),
    revision: str | None = None,
    subfolder: str = "",
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> TokenizerSource:
    """A path below `root` if there is one, or else a Hub id. A Path is never a Hub id."""
    path, name, commit = root / os.path.expanduser(source), str(source), None
    if not os.path.exists(path):
        is_path = isinstance(source, Path) or name.endswith(_FILE_ENDINGS)
        if is_path or not hub.is_hub_id(name) or ("/" in name and path.parent.is_dir()):
            raise TokbuildError.of(f"`{path}` does not exist", "check the path", ("base",))
        path = hub.fetch(name, revision, subfolder)
        commit = path.name
    elif revision is not None:
        message = f"`{name}` is a local path, so it has no `revision`"
        raise TokbuildError.of(message, "remove `revision`", ("base", "revision"))
    if subfolder and not (path := path / subfolder).is_dir():
        message = f"`{name}` has no folder `{subfolder}`"
        raise TokbuildError.of(message, "check the name", ("base", "subfolder"))
    with disk_errors("read", path):
        files = files_of(path)
    name = os.path.join(name, subfolder) if subfolder and not commit else name
    return TokenizerSource.of(name, files, path if path.is_dir() else None, commit, options)
