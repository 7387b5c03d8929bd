"""The recipe's `base`: the tokenizer that it starts from."""

from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from tokbuild.recipe.steps import Pattern
from tokbuild.schema.component import Strict, Text, TokenId, short_for


class BaseToken(Strict):
    """A special token of a tiktoken file."""

    content: Text = Field(description="The token's text.")
    id: TokenId | None = Field(None, description="Default: the next id that is free.")


def _from_mapping(value: Any) -> Any:
    """`{token: id}` is how tiktoken's own code lists them."""
    is_mapping = isinstance(value, dict)
    return [{"content": token, "id": id} for token, id in value.items()] if is_mapping else value


_Token = Annotated[BaseToken, short_for("content", BaseToken)]
_Tokens = Annotated[
    list[_Token],
    BeforeValidator(_from_mapping, json_schema_input_type=list[_Token] | dict[str, int]),
]


class BaseSource(Strict):
    """An existing tokenizer to start from."""

    source: Text = Field(
        description="A Hub id, a folder, or a tokenizer.json, vocabulary, SentencePiece, "
        "tiktoken or tekken file."
    )
    revision: Text | None = Field(None, description="A Hub branch, tag or commit.")
    subfolder: Text | None = Field(None, description="The folder in it that has the tokenizer.")
    pipeline: Literal["transformers", "file"] | None = Field(
        None,
        description="Whose ids a folder gives where the two differ: `AutoTokenizer`'s, or its "
        "vocabulary file's. Default: the former, with a warning.",
    )
    pattern: Pattern | None = Field(
        None, description="The split pattern of a tiktoken file, in tiktoken's syntax."
    )
    special_tokens: _Tokens = Field(
        default_factory=list,
        description="The special tokens of a tiktoken file: a list in id order, or `token: id`.",
    )
    allow_differences: bool = Field(
        False, description="Import even if ordinary text gets other ids than in the original."
    )

    @field_validator("subfolder")
    @classmethod
    def _stays_inside(cls, subfolder: str | None) -> str | None:
        if subfolder is None:
            return None
        parts = [part for part in subfolder.replace("\\", "/").split("/") if part not in ("", ".")]
        if ".." in parts or subfolder.startswith("/") or "\0" in subfolder:
            raise ValueError("a subfolder is a relative path inside `source`, such as `tokenizer`")
        return "/".join(parts) or None

    @field_validator("special_tokens")
    @classmethod
    def _are_distinct(cls, tokens: list[BaseToken]) -> list[BaseToken]:
        for content, count in Counter(token.content for token in tokens).most_common(1):
            if count > 1:
                raise ValueError(f"`{content}` is listed twice; keep one of them")
        return tokens

    @property
    def special_ids(self) -> dict[str, int | None]:
        return {token.content: token.id for token in self.special_tokens}


Base = Annotated[BaseSource, short_for("source", BaseSource)]
