"""The recipe sections that say how a vocabulary is learned: `trainer`, `extend` and `prune`."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from tokbuild.corpus.source_section import Size as ByteSize
from tokbuild.recipe.word_files import Word
from tokbuild.schema.component import Character, Strict, Text, listed

MAX_VOCAB_SIZE = 10_000_000
MAX_TOKEN_LENGTH = 1024  # unless `max_token_length` says otherwise
SAMPLE_BYTES = 32_000_000  # for superwords, unless there are so many that the next gives more
SAMPLE_BYTES_A_TOKEN = 2500

Size = Annotated[int, Field(ge=1, le=MAX_VOCAB_SIZE)]
Count = Annotated[int, Field(ge=0, lt=2**40)]

_ALLOW_SMALLER = "Accept fewer tokens when the corpus cannot fill the size."
_WHOLE_CHARACTERS = "Under ByteLevel, a token is whole characters, or the start of a single one."
_EXCLUDE = "Regular expressions. No token in whose text one matches is learned."


class MethodSection(Strict):
    """A top-level section that says where the vocabulary comes from. A recipe has at most one."""

    needs_base: ClassVar[bool] = True

    @property
    def needs_corpus(self) -> bool:
        return True


class Superwords(Strict):
    """A second stage of BPE, whose tokens may span words."""

    share: float = Field(ge=0, lt=1, description="The share of `vocab_size` that it learns.")
    max_words: Size | None = Field(4, description="The most words in a token; `null` for any.")
    max_bytes: ByteSize | None = Field(
        None,
        description="Of a larger corpus, it reads a sample of this size. "
        "Default: 2.5KB for each token that it learns, and at least 32MB.",
    )


def _share_alone(value: Any) -> Any:
    return value if isinstance(value, dict | Superwords) else {"share": value}


SuperwordsEntry = Annotated[
    Superwords, BeforeValidator(_share_alone, json_schema_input_type=float | Superwords)
]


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
        None, description="In characters (bytes under ByteLevel), without affixes. Default: 1,024."
    )
    whole_characters: bool = Field(False, description=_WHOLE_CHARACTERS)
    exclude: Annotated[list[Text], listed(Text)] = Field(default_factory=list, description=_EXCLUDE)
    portable: bool = Field(
        False,
        description="Number the 256 bytes in their order, and round Unigram scores to 1/128, as "
        "tekken and SentencePiece need to give the same ids. Implied by those `runtimes`.",
    )
    superwords: SuperwordsEntry | None = Field(
        None, description="The share of the tokens, learned last, that may span words. BPE only."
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
    words: Annotated[list[Word], listed(Word)] = Field(
        default_factory=list,
        description="Each becomes one token, with and without a space. "
        "`{file: ...}` reads one a line.",
    )
    scripts: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list, description="Learn only tokens with these Unicode scripts."
    )
    min_frequency: Count = Field(0, description="Learn no token seen less often.")
    whole_characters: bool = Field(False, description=_WHOLE_CHARACTERS)
    exclude: Annotated[list[Text], listed(Text)] = Field(default_factory=list, description=_EXCLUDE)
    allow_smaller: bool = Field(False, description=_ALLOW_SMALLER)

    @property
    def needs_corpus(self) -> bool:
        return bool(self.new_tokens)


class Prune(MethodSection):
    """Keep the tokens of `base` that the corpus needs most."""

    vocab_size: Size = Field(description="The exact size, special and added tokens included.")
