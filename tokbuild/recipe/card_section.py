"""The recipe's `card`: what its author adds to the model card."""

from pathlib import Path

from pydantic import Field

from tokbuild.schema.component import Strict, Text
from tokbuild.system.atomic_files import project_file, read_text


class Card(Strict):
    """Your own part of the bundle's README.md."""

    license: Text | None = Field(None, description="A licence id, such as `apache-2.0`.")
    text: str | None = Field(None, description="Markdown to add, such as a citation.")
    text_file: Text | None = Field(None, description="A Markdown file to add after `text`.")

    def markdown(self, root: Path) -> str:
        texts = [self.text or ""]
        if self.text_file:
            texts.append(read_text(project_file(root, self.text_file, ("card", "text_file"))))
        return "\n\n".join(text.strip("\n") for text in texts if text.strip())
