"""Truncation and padding."""

from typing import Annotated, Literal

from pydantic import Field

from tokbuild.schema.component import Strict, TokenId

# The library allocates the padded length for every text, and aborts if it cannot.
Length = Annotated[int, Field(ge=0, le=2**24)]


class Truncation(Strict):
    """Cut every encoded text to a length."""

    direction: Literal["Left", "Right"] = Field("Right", description="The end that is cut.")
    max_length: int = Field(ge=0, lt=2**63, description="In tokens, the template's included.")
    strategy: Literal["LongestFirst", "OnlyFirst", "OnlySecond"] = Field(
        "LongestFirst", description="Which text of a pair is cut."
    )
    stride: Length = Field(0, description="Tokens that overflowing parts share.")


class FixedPadding(Strict):
    Fixed: Length = Field(description="The length to pad to.")


class Padding(Strict):
    """Pad every encoded text to a length."""

    strategy: Literal["BatchLongest"] | FixedPadding = Field(
        "BatchLongest", description="`BatchLongest`, or `{Fixed: n}`."
    )
    direction: Literal["Left", "Right"] = Field("Right", description="The end that is padded.")
    pad_to_multiple_of: Length | None = Field(None, description="Round the length up to this.")
    pad_id: TokenId = Field(0, description="Looked up from the pad token.")
    pad_type_id: TokenId = Field(0, description="The segment that padding belongs to.")
    pad_token: str = Field("[PAD]", description="Default: `special_tokens.pad`.")
