"""Normalizers: steps that rewrite text before it is split."""

from typing import Annotated, Literal

from pydantic import Field

from tokbuild.schema.component import (
    Chain,
    Component,
    Pattern,
    StringPattern,
    Text,
    Trait,
    marker_loss,
    pattern_text,
    traits_if,
)


class UnicodeForm(Component):
    """A Unicode normal form. The K forms also fold look-alikes: `²` becomes `2`."""

    type: Literal["NFC", "NFD", "NFKC", "NFKD"]

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(COMPOSES=self.type.endswith("C"), DECOMPOSES=self.type.endswith("D"))

    @property
    def loss(self) -> str:
        folded = "compatibility characters (² to 2)" if "K" in self.type else "equivalent spellings"
        return f"{self.type} folds {folded}"


class Lowercase(Component):
    """Lower-case each character on its own."""

    type: Literal["Lowercase"] = "Lowercase"

    @property
    def loss(self) -> str:
        return "Lowercase drops letter case"


class StripAccents(Component):
    """Remove all combining marks, Indic vowels and kana voicing too. Needs NFD or NFKD first."""

    type: Literal["StripAccents"] = "StripAccents"
    fixed_traits = frozenset({Trait.NEEDS_DECOMPOSED})

    @property
    def loss(self) -> str:
        return "StripAccents drops combining marks"


class Nmt(Component):
    """Remove control characters, and turn line ends and odd spaces into spaces."""

    type: Literal["Nmt"] = "Nmt"

    @property
    def loss(self) -> str:
        return "Nmt drops control characters and turns line ends into spaces"


class ByteLevel(Component):
    """Spell each byte as one printable character."""

    type: Literal["ByteLevel"] = "ByteLevel"
    fixed_traits = frozenset({Trait.RESPELLS_BYTES, Trait.RESPELLS_SPACE})


class BertNormalizer(Component):
    """BERT's cleaning, lower-casing and accent stripping."""

    type: Literal["BertNormalizer"] = "BertNormalizer"
    clean_text: bool = Field(True, description="Drop control characters; make all spaces plain.")
    handle_chinese_chars: bool = Field(True, description="Put spaces around each Han character.")
    strip_accents: bool | None = Field(
        False, description="Drop combining marks. `null` follows `lowercase`."
    )
    lowercase: bool = Field(True, description="Lower-case the text.")

    @property
    def strips_accents(self) -> bool:
        return self.lowercase if self.strip_accents is None else self.strip_accents

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(DECOMPOSES=self.strips_accents)

    @property
    def loss(self) -> str | None:
        effects = {
            "drops control characters and turns line ends into spaces": self.clean_text,
            "puts spaces around Han characters": self.handle_chinese_chars,
            "drops combining marks": self.strips_accents,
            "drops letter case": self.lowercase,
        }
        active = [effect for effect, is_on in effects.items() if is_on]
        return "BertNormalizer " + ", ".join(active) if active else None


class Strip(Component):
    """Remove white space from the ends of the text."""

    type: Literal["Strip"] = "Strip"
    strip_left: bool = Field(True, description="Strip the start.")
    strip_right: bool = Field(True, description="Strip the end.")

    @property
    def loss(self) -> str | None:
        strips = self.strip_left or self.strip_right
        return "Strip drops white space at the ends of a text" if strips else None


class Replace(Component):
    """Replace every match of a pattern."""

    type: Literal["Replace"] = "Replace"
    pattern: Pattern = Field(description="What to look for.")
    content: str = Field(description="What to put in its place, taken literally.")

    @property
    def space_marker(self) -> str | None:
        """The character that stands for a space, as `▁` does in Llama 2."""
        marks_space = isinstance(self.pattern, StringPattern) and self.pattern.String == " "
        is_symbol = len(self.content) == 1 and not self.content.isspace()
        return self.content if marks_space and is_symbol else None

    @property
    def traits(self) -> frozenset[Trait]:
        return traits_if(RESPELLS_SPACE=self.space_marker)

    @property
    def loss(self) -> str:
        if self.space_marker:
            return marker_loss(self.space_marker)
        return f"Replace rewrites `{pattern_text(self.pattern)}` as `{self.content}`"


class Prepend(Component):
    """Put text before each stretch between added tokens."""

    type: Literal["Prepend"] = "Prepend"
    prepend: Text = Field("▁", description="The text to put first.")
    fixed_traits = frozenset({Trait.ADDS_PREFIX})

    @property
    def loss(self) -> str:
        return f"Prepend puts `{self.prepend}` before the text and after each added token"


class Precompiled(Component):
    """A SentencePiece normalization table."""

    type: Literal["Precompiled"] = "Precompiled"
    precompiled_charsmap: str = Field(description="The table, in base64.", repr=False)
    fixed_traits = frozenset({Trait.COMPOSES})

    @property
    def loss(self) -> str:
        return "Precompiled rewrites characters by its SentencePiece table"


class Sequence(Chain):
    """Several normalizers in order."""

    normalizers: list["Normalizer"] = Field(description="The steps.")


# The components that recipes use unchanged; recipe/steps.py extends the others.
Plain = (
    UnicodeForm
    | StripAccents
    | Nmt
    | ByteLevel
    | BertNormalizer
    | Strip
    | Replace
    | Prepend
    | Precompiled
)
Normalizer = Annotated[Plain | Lowercase | Sequence, Field(discriminator="type")]
