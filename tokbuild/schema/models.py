"""Models: the vocabulary, and how a word is split into tokens."""

from array import array
from dataclasses import dataclass, field
from itertools import chain, repeat, starmap
from operator import add, eq, itemgetter
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, PrivateAttr, Strict

from tokbuild.schema.component import Component, TokenId

Merge = Annotated[tuple[str, str], Strict(False)]
ScoredPiece = Annotated[tuple[str, float], Strict(False)]

BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))


class BPEOptions(Component):
    """Byte-pair encoding: merges applied in the order in which they were learned."""

    type: Literal["BPE"] = "BPE"
    dropout: float | None = Field(None, ge=0, le=1, description="Probability of skipping a merge.")
    unk_token: str | None = Field(None, description="Stands for an unknown character.")
    continuing_subword_prefix: str | None = Field(None, description="Marks a non-first token.")
    end_of_word_suffix: str | None = Field(None, description="Marks a word's last token.")
    fuse_unk: bool = Field(False, description="One unknown token for a run of unknown characters.")
    byte_fallback: bool = Field(False, description="Spell unknown characters as `<0xCE>` tokens.")
    ignore_merges: bool = Field(False, description="Take a word whole if it is in the vocabulary.")


class WordPieceOptions(Component):
    """BERT's model: the longest known piece first."""

    type: Literal["WordPiece"] = "WordPiece"
    unk_token: str = Field("[UNK]", description="Stands for a word that cannot be spelled.")
    continuing_subword_prefix: str = Field("##", description="Marks a non-first token.")
    max_input_chars_per_word: int = Field(
        100, ge=0, lt=2**32, description="A longer word is unknown. Raised to fit the corpus."
    )


class WordLevelOptions(Component):
    """One token for each whole word."""

    type: Literal["WordLevel"] = "WordLevel"
    unk_token: str = Field("<unk>", description="Stands for an unknown word.")


class UnigramOptions(Component):
    """SentencePiece's model: the most probable split, by a score for each piece."""

    type: Literal["Unigram"] = "Unigram"
    unk_id: TokenId | None = Field(None, description="The id that stands for unknown characters.")
    byte_fallback: bool = Field(False, description="Spell unknown characters as `<0xCE>` tokens.")


class MergeIds(NamedTuple):
    """The merges as ids, with -1 for what the vocabulary lacks."""

    parts: "array[int]"  # left, right, left, right, ...
    products: "array[int]"
    are_complete: bool


@dataclass
class _Memo:
    """A cache shared by a model's copies, and ignored when they are compared."""

    last: "tuple[BPE, MergeIds] | None" = field(default=None, compare=False)


class BPE(BPEOptions):
    vocab: dict[str, TokenId] = Field(default_factory=dict, repr=False)
    merges: list[Merge] = Field(default_factory=list, repr=False)
    _memo: _Memo = PrivateAttr(default_factory=_Memo)

    def product(self, left: str, right: str) -> str:
        """The merged token: ("un", "##do") -> "undo"."""
        return left + right[len(self.continuing_subword_prefix or "") :]

    def merge_ids(self) -> MergeIds:
        """Cached for validation and encoding; appending tokens keeps the cache valid."""
        if (last := self._memo.last) and last[1].are_complete and self._extends(last[0]):
            return last[1]
        products = starmap(self.product if self.continuing_subword_prefix else add, self.merges)
        parts, made = (
            list(map(self.vocab.get, tokens, repeat(-1)))
            for tokens in (chain.from_iterable(self.merges), products)
        )
        ids = MergeIds(array("q", parts), array("q", made), -1 not in parts and -1 not in made)
        self._memo.last = BPE.model_construct(**dict(self)), ids  # a copy: no reference cycle
        return ids

    def _extends(self, old: "BPE") -> bool:
        """Whether this is the old model, with at most some tokens appended."""
        return (
            self.merges is old.merges
            and self.continuing_subword_prefix == old.continuing_subword_prefix
            and len(self.vocab) >= len(old.vocab)
            and (self.vocab is old.vocab or all(map(eq, self.vocab.items(), old.vocab.items())))
        )


class WordPiece(WordPieceOptions):
    vocab: dict[str, TokenId] = Field(default_factory=dict, repr=False)


class WordLevel(WordLevelOptions):
    vocab: dict[str, TokenId] = Field(default_factory=dict, repr=False)


class Unigram(UnigramOptions):
    vocab: list[ScoredPiece] = Field(default_factory=list, repr=False)

    @property
    def unk_token(self) -> str | None:
        is_listed = self.unk_id is not None and self.unk_id < len(self.vocab)
        return self.vocab[self.unk_id or 0][0] if is_listed else None


AnyModel = BPE | WordPiece | WordLevel | Unigram
Model = Annotated[AnyModel, Field(discriminator="type")]


def ids_of(model: AnyModel) -> dict[str, int]:
    """Token to id, for any model."""
    if isinstance(model, Unigram):
        return {piece: index for index, (piece, _) in enumerate(model.vocab)}
    return model.vocab


def by_id(vocab: dict[str, int]) -> dict[str, int]:
    """The vocabulary in the order of its ids, which it mostly has already."""
    ids = list(vocab.values())
    return vocab if ids == sorted(ids) else dict(sorted(vocab.items(), key=itemgetter(1)))


def affixes_of(model: Component) -> tuple[str, str]:
    """The continuing prefix and the end-of-word suffix, each empty if the model has none."""
    prefix = getattr(model, "continuing_subword_prefix", None)
    return prefix or "", getattr(model, "end_of_word_suffix", None) or ""


def falls_back_to_bytes(model: Component) -> bool:
    return isinstance(model, BPEOptions | UnigramOptions) and model.byte_fallback
