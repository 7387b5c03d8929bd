"""The recipe's sections for special tokens, added tokens and the wrapper."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    Tag,
    model_validator,
)

from tokbuild.diagnostics import Key
from tokbuild.recipe.word_files import WordFile, entry_kind
from tokbuild.schema.added_tokens import MatchOptions, TokenOptions
from tokbuild.schema.component import Strict, Text, TokenId, listed, short_for
from tokbuild.schema.wrapper import ROLES, WrapperOptions


class TokenEntry(TokenOptions):
    """A token with options. An entry of a tokenizer.json can be pasted as it stands."""

    special: bool | None = Field(None, description="Default: true under `special_tokens` only.")
    id: TokenId | None = Field(
        None,
        description="Beside a `base`: a reserved slot to rename, or an id past its end.",
    )


class TokenFile(MatchOptions, WordFile):
    """A token for each line of a file inside the project, all with these options."""


Token = Annotated[TokenEntry, short_for("content", TokenEntry)]
_Listed = Annotated[
    Annotated[Token, Tag("Inline")] | Annotated[TokenFile, Tag("FromFile")],
    Discriminator(entry_kind),
]
Tokens = Annotated[list[_Listed], listed(_Listed)]


class SpecialTokens(Strict):
    """Control tokens. Ids follow the order written; roles may share a token."""

    unk: Token | None = Field(None, description="Stands for unknown text.")
    bos: Token | None = Field(None, description="Begins a text.")
    eos: Token | None = Field(None, description="Ends a text.")
    pad: Token | None = Field(None, description="Pads a batch.")
    sep: Token | None = Field(None, description="Separates the texts of a pair.")
    cls: Token | None = Field(None, description="Sums up a text for a classifier.")
    mask: Token | None = Field(None, description="Hides a token to be predicted.")
    additional: Tokens = Field(default_factory=list, description="Special tokens with no role.")
    reserved: int = Field(
        0, ge=0, le=100_000, description="Spare slots, named `<|reserved_0|>` and so on."
    )
    position: Literal["first", "last"] = Field(
        "first", description="Whether they take the lowest or the highest ids."
    )

    _written: list[str] = PrivateAttr(default_factory=list)

    @model_validator(mode="wrap")
    @classmethod
    def _remember_order(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        section = validate(value)
        if isinstance(value, dict):
            section._written = list(value)
        return section

    def in_order(self) -> list[tuple[Key, TokenEntry | TokenFile]]:
        """Each token as written, with its key in this section."""
        entries: list[tuple[Key, TokenEntry | TokenFile]] = []
        for name in self._written:
            if name == "additional":
                entries += [((name, index), token) for index, token in enumerate(self.additional)]
            elif name == "reserved":
                spare = (f"<|reserved_{index}|>" for index in range(self.reserved))
                entries += [((name,), TokenEntry(content=content)) for content in spare]
            elif name in ROLES and (token := getattr(self, name)):
                entries.append(((name,), token))
        return entries


class WrapperSection(WrapperOptions):
    """Settings of the transformers wrapper, written to tokenizer_config.json."""

    chat_template_file: Text | None = Field(
        None, description="A file with the chat template, inside the project."
    )

    @property
    def has_chat_template(self) -> bool:
        return self.spells_out("chat_template") or self.chat_template_file is not None
