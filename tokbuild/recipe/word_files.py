"""Lists of tokens or words in a recipe, in which `{file: ...}` stands for the lines of a file."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting, refuse
from tokbuild.lexicon.to_split import read_words
from tokbuild.schema.component import Strict, Text
from tokbuild.system.atomic_files import project_file

_STRUCTURED = (".json", ".jsonl", ".yaml", ".yml")


class WordFile(Strict):
    """The lines of a file inside the project."""

    file: Text = Field(description="One entry a line; in double quotes, a line is a JSON string.")


def entry_kind(value: Any) -> str:
    is_file = isinstance(value, WordFile) or (isinstance(value, dict) and "file" in value)
    return "FromFile" if is_file else "Inline"


Word = Annotated[
    Annotated[Text, Tag("Inline")] | Annotated[WordFile, Tag("FromFile")], Discriminator(entry_kind)
]


def lines_of(entry: WordFile, root: Path, key: Key) -> list[str]:
    path, faults = project_file(root, entry.file, (*key, "file")), list[Diagnostic]()
    if path.suffix.lower() in _STRUCTURED:
        message = f"`{entry.file}` would be read line by line, with its brackets and quotes"
        raise TokbuildError.of(message, "give a text file with one entry a line", (*key, "file"))
    with collecting(faults, under=key):
        if lines := read_words(path):
            return lines
    refuse(faults)
    raise TokbuildError.of(f"`{entry.file}` is empty", "put one entry on each line", (*key, "file"))


def refuse_file_names(entries: Sequence[object], root: Path, key: Key) -> None:
    """`added_tokens: tokens.txt` does not mean a token that is spelled `tokens.txt`."""
    names = [entry for entry in entries if isinstance(entry, str) and _names_file(entry, root)]
    if names and len(names) == len(entries):
        raise TokbuildError.of(
            f"`{names[0]}` would itself be the token, but it looks like the name of a file",
            f"to read one token from each of its lines, write `{{file: {names[0]}}}`; "
            "to mean this very text, put it in such a file",
            (*key, 0),
        )


def words_in(entries: Sequence[str | WordFile], root: Path, key: Key) -> Iterator[str]:
    refuse_file_names(entries, root, key)
    for index, entry in enumerate(entries):
        yield from [entry] if isinstance(entry, str) else lines_of(entry, root, (*key, index))


def _names_file(text: str, root: Path) -> bool:
    return bool(Path(text).suffix.lower() == ".txt" or os.path.isfile(root / text))
