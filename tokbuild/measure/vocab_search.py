"""The readable vocabulary, or the part of it that a search finds."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tokbuild.bundle.vocab_table import vocab_rows
from tokbuild.measure.summary import token_scripts
from tokbuild.schema.scripts import scripts_named
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


class VocabEntry(NamedTuple):
    id: int
    token: str
    origin: str


def find_tokens(
    file: TokenizerFile, pattern: re.Pattern[str] | None = None, scripts: Sequence[str] = ()
) -> list[VocabEntry]:
    """The tokens whose readable text has a match, and that hold a letter of one of the scripts."""
    entries = list(map(VocabEntry._make, vocab_rows(file)))
    if pattern:
        entries = [entry for entry in entries if pattern.search(entry.token)]
    if scripts:
        wanted, spelling = scripts_named(scripts), Spelling.of(file)
        spelled = {id_: token for token, id_ in file.token_ids().items()}
        entries = [e for e in entries if wanted & token_scripts(spelled[e.id], spelling)]
    return entries
