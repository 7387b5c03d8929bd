"""A source of text as a recipe writes it, under `corpus` or `evaluation`."""

import io
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tokbuild.corpus.readers.registry import READERS
from tokbuild.schema.component import Strict, Text, listed
from tokbuild.system.sizes import parse_size

if TYPE_CHECKING:
    Format = str
else:
    Format = Literal[*READERS]

_DATASET_ONLY = ("config", "split", "revision", "data_dir", "data_files")


Size = Annotated[int, Field(ge=1), BeforeValidator(parse_size, json_schema_input_type=str | int)]


class Source(Strict):
    """Files or a data set, and how much they count."""

    files: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list, description="A file, folder, glob or list; relative to the recipe."
    )
    exclude: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list,
        description="Names, folders or globs to leave out, at any depth, such as `*.md`.",
    )
    sample_by: Literal["line", "paragraph", "document"] = Field(
        "line", description="What a document is in plain text. `document` is the file verbatim."
    )
    encoding: Text = Field("utf-8", description="The files' character encoding.")
    format: Format | None = Field(None, description="By default, each file's extension decides.")
    quoted: bool | None = Field(
        None,
        description='In CSV and TSV, whether " encloses a field. By default it does, and a file '
        "that reads both ways is refused.",
    )
    dataset: Text | None = Field(
        None, description="A Hub id, or a folder that `datasets` loads or has saved."
    )
    config: Text | None = Field(None, description="The data set's configuration.")
    split: Text | None = Field(None, description="By default `train`, or the only split.")
    revision: Text | None = Field(None, description="A branch, tag or commit on the Hub.")
    data_dir: Text | None = Field(None, description="Only this folder of the data set.")
    data_files: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list, description="Only these files or globs of the data set."
    )
    column: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list,
        description="The field or fields with the text, such as `translation.el`. Default: `text`.",
    )
    lists: Literal["words", "spaced_words", "documents"] | None = Field(
        None,
        description="What a list of strings in the column is: one text's words as they stand, "
        "its words with a space to be put between them, or several texts.",
    )
    skip_missing: bool = Field(False, description="Pass over records whose column is null.")
    max_bytes: Size | None = Field(
        None, description="Take a repeatable sample of at most this much text, such as 200MB."
    )
    weight: float = Field(1.0, ge=0.001, le=10_000, description="Multiplies the source's counts.")
    share: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="In place of `weight`: its part of all weighted bytes, such as 0.2.",
    )
    parallel: Text | None = Field(
        None,
        description="A text file in this source's language, whose line N says what line N of "
        "the other sources' does.",
    )

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError("expected an encoding such as `utf-8`, `utf-16` or `cp1252`") from None
        return encoding

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.files) == bool(self.dataset):
            raise ValueError("a source has either `files` or `dataset`")
        if self.share is not None and self.spells_out("weight"):
            raise ValueError("a source has either `weight` or `share`")
        for name in _DATASET_ONLY:
            if self.files and getattr(self, name):
                raise ValueError(f"`{name}` applies only to a source with `dataset`")
        return self


SourceEntry = Annotated[
    Source,
    BeforeValidator(
        lambda value: {"files": value} if isinstance(value, str) else value,
        json_schema_input_type=Text | Source,
    ),
]
Sources = Annotated[list[SourceEntry], listed(SourceEntry)]
