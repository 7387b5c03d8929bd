"""A vocabulary of all k-mers, and the pre-tokenizer that splits a sequence into them."""

from itertools import product

from tokbuild.diagnostics import TokbuildError
from tokbuild.lexicon.ranges import escape
from tokbuild.recipe.steps import Kmers
from tokbuild.schema.component import RegexPattern
from tokbuild.schema.pre_tokenizers import Split

MAX_KMERS = 4**10


def kmer_tokens(kmers: Kmers) -> list[str]:
    """Every k-mer in the alphabet's order, and then the single letters."""
    letters = dict.fromkeys(kmers.alphabet)
    if (total := len(letters) ** kmers.length) > MAX_KMERS:
        message = f"there are {total:,} such k-mers, and the limit is {MAX_KMERS:,}"
        help = "lower `length`, or learn the commonest with `trainer`"
        raise TokbuildError.of(message, help, ("model", "vocab", "length"))
    whole = map("".join, product(letters, repeat=kmers.length))
    return list(dict.fromkeys([*whole, *letters, *kmers.singles]))


def kmer_split(kmers: Kmers) -> Split:
    """With length 3, "ACGTNAC" is ACG, T, N, A, C: what does not fill a k-mer stands alone."""
    letters = "|".join(map(escape, dict.fromkeys(kmers.alphabet)))
    return Split(pattern=RegexPattern(Regex=rf"(?:{letters}){{{kmers.length}}}|[\s\S]"))
