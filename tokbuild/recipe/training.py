"""The recipe sections that say how a vocabulary is learned: `trainer`, `extend` and `prune`."""

from typing import Annotated, ClassVar

from pydantic import Field

from tokbuild.schema.component import Character, Strict, Text, listed

MAX_VOCAB_SIZE = 10_000_000

Size = Annotated[int, Field(ge=1, le=MAX_VOCAB_SIZE)]
Count = Annotated[int, Field(ge=0, lt=2**40)]

_ALLOW_SMALLER = "Accept fewer tokens when the corpus cannot fill the size."


class MethodSection(Strict):
    """A top-level section that says where the vocabulary comes from. A recipe has at most one."""

    needs_base: ClassVar[bool] = True

    @property
    def needs_corpus(self) -> bool:
        return True


class Trainer(MethodSection):
    """Learn a new vocabulary from the corpus."""

    needs_base = False

    vocab_size: Size = Field(description="The exact size, special and added tokens included.")
    allow_smaller: bool = Field(False, description=_ALLOW_SMALLER)
    min_frequency: Count = Field(
        0, description="Learn no merge or word seen less often. Not for Unigram."
    )
    min_word_count: Count = Field(
        0, description="Leave out words seen less often, which saves memory while learning."
    )
    max_token_length: Size | None = Field(
        None, description="In characters (bytes under ByteLevel), without affixes."
    )
    initial_alphabet: list[Character] = Field(
        default_factory=list, description="Characters to include even if the corpus lacks them."
    )
    limit_alphabet: Size | None = Field(
        None, description="Keep at most this many characters, the commonest."
    )
    character_coverage: float = Field(
        1.0, gt=0, le=1, description="Keep the commonest characters that cover this share of text."
    )
    continuing_subword_prefix: Text | None = Field(None, description="The same as the model's.")
    end_of_word_suffix: Text | None = Field(None, description="The same as the model's.")
    max_piece_length: int = Field(16, ge=1, le=255, description="Unigram's longest piece.")
    shrinking_factor: float = Field(
        0.75, gt=0, le=0.99, description="The share of pieces that Unigram keeps in each round."
    )
    n_sub_iterations: int = Field(
        2, ge=1, le=100, description="Unigram's estimation passes in each round."
    )


class Extend(MethodSection):
    """Add tokens to `base`. Every old id stays."""

    new_tokens: Size | None = Field(None, description="How many to learn from the corpus.")
    words: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list, description="Each becomes one token, with and without a space."
    )
    scripts: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list, description="Learn only tokens with these Unicode scripts."
    )
    min_frequency: Count = Field(0, description="Learn no token seen less often.")
    allow_smaller: bool = Field(False, description=_ALLOW_SMALLER)

    @property
    def needs_corpus(self) -> bool:
        return bool(self.new_tokens)


class Prune(MethodSection):
    """Keep the tokens of `base` that the corpus needs most."""

    vocab_size: Size = Field(description="The exact size, special and added tokens included.")
