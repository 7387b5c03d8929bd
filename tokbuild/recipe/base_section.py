"""The recipe's `base`: the tokenizer that it starts from."""

from typing import Annotated

from pydantic import Field

from tokbuild.recipe.steps import Pattern
from tokbuild.schema.component import Strict, Text, short_for


class BaseSource(Strict):
    """An existing tokenizer to start from."""

    source: Text = Field(
        description="A Hub id, folder, tokenizer.json, vocab.txt, SentencePiece or tiktoken file."
    )
    revision: Text | None = Field(None, description="A Hub branch, tag or commit.")
    pattern: Pattern | None = Field(None, description="The split pattern of a tiktoken file.")
    special_tokens: list[Text] = Field(
        default_factory=list, description="The special tokens of a tiktoken file, in id order."
    )


Base = Annotated[BaseSource, short_for("source", BaseSource)]
