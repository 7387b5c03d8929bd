"""Added tokens, which are matched in the raw text before the model sees it."""

from pydantic import Field

from tokbuild.schema.component import Strict, TokenId


class _Content(Strict):
    content: str = Field(description="The token's text.")


class MatchOptions(Strict):
    """How a token is found in text."""

    single_word: bool = Field(False, description="Match only between word boundaries.")
    lstrip: bool = Field(False, description="Swallow the white space before it.")
    rstrip: bool = Field(False, description="Swallow the white space after it.")
    normalized: bool = Field(False, description="Match after normalizing, not before.")


class TokenOptions(MatchOptions, _Content):
    """A token, and how it is found in text."""


class AddedToken(TokenOptions):
    id: TokenId
    special: bool = False
