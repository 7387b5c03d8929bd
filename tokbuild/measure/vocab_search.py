"""The readable vocabulary, or the part of it that a search finds."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tokbuild import progress
from tokbuild.bundle.vocab_table import vocab_rows
from tokbuild.corpus.sources import OpenSource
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


def counted(file: TokenizerFile, sources: Sequence[OpenSource]) -> dict[int, int]:
    """How often the sources use each id. Added tokens are cut out first, and are not counted."""
    # These load numpy, which a plain listing should not wait for.
    from tokbuild.count.lazy_counts import Counts
    from tokbuild.learn.rare_tokens import token_uses

    uses = token_uses(file, Counts(sources))
    if uses.is_estimate:
        progress.say("The corpus is large, so tokens that span words are counted in a sample")
    added = {token.id for token in file.added_tokens if token.content != file.model.unk_token}
    return {id_: count for id_, count in enumerate(uses.by_id.tolist()) if id_ not in added}
