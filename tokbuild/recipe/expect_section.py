"""The recipe's `expect`: its own tests."""

from pydantic import Field

from tokbuild.schema.component import Strict, TokenId


class Example(Strict):
    """How one text must be encoded, without the template's tokens."""

    text: str | list[str] = Field(description="A text, or a list of pre-split words.")
    tokens: list[str] | None = Field(None, description="Its tokens, as readable text.")
    ids: list[TokenId] | None = Field(None, description="Its ids.")
    max_tokens: int | None = Field(None, ge=0, description="The most tokens that it may take.")


class Expect(Strict):
    """The recipe's own tests, on `evaluation` or else on the corpus. A miss fails the build."""

    max_tokens_per_word: float | None = Field(None, gt=0, description="For text with spaces.")
    min_bytes_per_token: float | None = Field(None, gt=0, description="For any text.")
    max_unknown_rate: float | None = Field(
        None, ge=0, le=1, description="The share of tokens that may be the unknown token."
    )
    lossless: bool = Field(False, description="Every byte of any text comes back.")
    examples: list[Example] = Field(default_factory=list, description="Texts with known tokens.")
