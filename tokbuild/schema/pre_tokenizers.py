"""Pre-tokenizers: steps that split text into the words that no token may cross."""

from typing import Annotated, Literal

from pydantic import Field

from tokbuild.schema.component import (
    Chain,
    Character,
    Component,
    Pattern,
    Trait,
    marker_loss,
    pattern_text,
    traits_if,
)

Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


class SpaceSplit(Component):
    """Split at white space and drop it.

    `Whitespace` also separates word characters from the rest; `BertPreTokenizer` isolates each
    punctuation mark.
    """

    type: Literal["Whitespace", "WhitespaceSplit", "BertPreTokenizer"]
    fixed_traits = frozenset({Trait.REMOVES_SPACE})

    @property
    def loss(self) -> str:
        return f"{self.type} drops white space"


class UnicodeScripts(Component):
    """Split where the script changes."""

    type: Literal["UnicodeScripts"] = "UnicodeScripts"
    fixed_traits = frozenset({Trait.REMOVES_SPACE})

    @property
    def loss(self) -> str:
        return "UnicodeScripts drops spaces and unassigned characters at the start of a piece"


class ByteLevel(Component):
    """Work on bytes, so that any text can be encoded."""

    type: Literal["ByteLevel"] = "ByteLevel"
    add_prefix_space: bool = Field(False, description="Put a space before text that has none.")
    trim_offsets: bool = Field(True, description="Leave spaces out of offsets (post-processor).")
    use_regex: bool = Field(
        True, description="Split with GPT-2's pattern. Off by default after a regex `Split`."
    )

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(
            RESPELLS_BYTES=True, RESPELLS_SPACE=True, ADDS_PREFIX=self.add_prefix_space
        )

    @property
    def loss(self) -> str | None:
        adds = "ByteLevel puts a space before the text and after each added token"
        return adds if self.add_prefix_space else None


class Metaspace(Component):
    """Spell spaces with a marker, as SentencePiece does."""

    type: Literal["Metaspace"] = "Metaspace"
    replacement: Character = Field("▁", description="The marker.")
    prepend_scheme: Literal["always", "first", "never"] = Field(
        "first", description="Where a marker is put before text that starts with none."
    )
    split: bool = Field(True, description="Start a new word at each marker.")

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(RESPELLS_SPACE=True, ADDS_PREFIX=self.prepend_scheme != "never")

    @property
    def loss(self) -> str:
        literal = marker_loss(self.replacement)
        return {
            "never": literal,
            "first": f"Metaspace drops a leading space; {literal}",
            "always": f"Metaspace drops a leading space and adds one after added tokens; {literal}",
        }[self.prepend_scheme]


class Split(Component):
    """Split at the matches of a pattern."""

    type: Literal["Split"] = "Split"
    pattern: Pattern = Field(description="What to look for.")
    behavior: Behavior = Field("Isolated", description="What becomes of each match.")
    invert: bool = Field(False, description="Treat what does not match as the match.")

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(REMOVES_TEXT=self.behavior == "Removed")

    @property
    def loss(self) -> str | None:
        verb = "does not match" if self.invert else "matches"
        dropped = f"Split drops text that {verb} `{pattern_text(self.pattern)}`"
        return dropped if self.behavior == "Removed" else None


class Punctuation(Component):
    """Split at punctuation marks."""

    type: Literal["Punctuation"] = "Punctuation"
    behavior: Behavior = Field("Isolated", description="What becomes of each mark.")

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(REMOVES_TEXT=self.behavior == "Removed")

    @property
    def loss(self) -> str | None:
        return "Punctuation drops punctuation" if self.behavior == "Removed" else None


class Digits(Component):
    """Separate numbers from other text."""

    type: Literal["Digits"] = "Digits"
    individual_digits: bool = Field(False, description="Split 2024 into 2, 0, 2, 4.")


class CharDelimiterSplit(Component):
    """Split at one character and drop it."""

    type: Literal["CharDelimiterSplit"] = "CharDelimiterSplit"
    delimiter: Character = Field(description="The character.")

    @property
    def traits(self) -> frozenset[Trait]:
        is_space = self.delimiter.isspace()
        return traits_if(REMOVES_SPACE=is_space, REMOVES_TEXT=not is_space)

    @property
    def loss(self) -> str:
        return f"CharDelimiterSplit drops `{self.delimiter}`"


class FixedLength(Component):
    """Split into pieces of equal length."""

    type: Literal["FixedLength"] = "FixedLength"
    length: int = Field(5, ge=1, lt=2**32, description="Characters in a piece.")


class Sequence(Chain):
    """Several pre-tokenizers in order; each sees the pieces of the one before."""

    pretokenizers: list["PreTokenizer"] = Field(description="The steps.")


# The components that recipes use unchanged; recipe/steps.py extends the others.
Plain = (
    SpaceSplit
    | UnicodeScripts
    | ByteLevel
    | Metaspace
    | Punctuation
    | Digits
    | CharDelimiterSplit
    | FixedLength
)
PreTokenizer = Annotated[Plain | Split | Sequence, Field(discriminator="type")]
