"""tiktoken's algorithm as a tokenizer.json: byte strings whose ranks are their merge priority."""

from collections.abc import Mapping

from tokenizers import Regex

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read.file_faults import holes
from tokbuild.formats.read.tiktoken_pattern import to_oniguruma
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import RegexPattern
from tokbuild.schema.models import BPE, Merge, by_id
from tokbuild.schema.placeholders import MAX_PLACEHOLDERS, placeholder
from tokbuild.schema.sample_texts import AWKWARD, SENTENCES
from tokbuild.schema.spelling import spell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile


def ranked_bpe(
    ids: Mapping[bytes, int], special_ids: Mapping[str, int], pattern: str
) -> TokenizerFile:
    """`pattern` is in tiktoken's syntax. Ids that nothing has go to placeholders."""
    vocab = by_id({spell_bytes(token): id for token, id in ids.items()})
    merges, known = _all_merges(vocab), {**vocab, **special_ids}
    unused = holes(known.values())
    if (count := sum(map(len, unused))) > MAX_PLACEHOLDERS:
        message = f"{count:,} ids are left without a token; the limit is {MAX_PLACEHOLDERS:,}"
        raise TokbuildError.of(message, "check the ranks and the special tokens' ids", ("base",))
    # The library numbers added tokens from the end of the vocabulary, unless they are in it.
    if unused or min(special_ids.values(), default=len(vocab)) < len(vocab):
        vocab = by_id(known | {placeholder(id, known): id for hole in unused for id in hole})
    in_order = by_id(dict(special_ids))
    byte_level = pre.ByteLevel(use_regex=False, trim_offsets=False)
    return TokenizerFile(
        added_tokens=[AddedToken(id=id, content=t, special=True) for t, id in in_order.items()],
        pre_tokenizer=pre.Sequence(pretokenizers=[_split(pattern), byte_level]),
        decoder=byte_level,
        model=BPE(vocab=vocab, merges=merges, ignore_merges=True),
    )


def _split(pattern: str) -> pre.Split:
    """tiktoken drops the text between matches. If there is none, the usual `Isolated` is exact."""
    regex, help = to_oniguruma(pattern), "write it as it is given to `tiktoken.Encoding`"
    with library_errors("the split pattern cannot be translated", help, ("base", "pattern")):
        Regex(regex)
    isolating = pre.Split(pattern=RegexPattern(Regex=regex))
    dropping = isolating.replace(behavior="Removed", invert=True)
    matches = TokenizerFile(pre_tokenizer=dropping, model=BPE()).words
    is_covering = all("".join(matches(text)) == text for text in (*SENTENCES, *AWKWARD))
    return isolating if is_covering else dropping


def _all_merges(ranks: dict[str, int]) -> list[Merge]:
    """tiktoken merges any adjacent pair that forms a token, so each such split is a merge."""
    merges: list[Merge] = []
    for token in ranks:
        splits = [
            (token[:at], token[at:])
            for at in range(1, len(token))
            if token[:at] in ranks and token[at:] in ranks
        ]
        merges += sorted(splits, key=lambda pair: ranks[pair[0]]) if len(splits) > 1 else splits
    return merges
