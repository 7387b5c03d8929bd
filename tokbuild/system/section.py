"""A part of a report, as data that a terminal, a model card and a pull request can all show."""

from dataclasses import dataclass, field
from typing import Any

from tokbuild.diagnostics import printable
from tokbuild.system.markdown import code, fenced, inline, message, table


class Verbatim(str):
    """A cell with users' text, such as a token or a file name. Markdown shows it as code."""


@dataclass(frozen=True)
class Section:
    """A heading or a sentence, then a table or a text diff. All of it is plain text."""

    title: str
    rows: list[list[str]] = field(default_factory=list)  # the first is the header
    facts: dict[str, Any] = field(default_factory=dict)  # for the lock: the same on any machine
    diff: list[str] = field(default_factory=list)  # lines in unified format


def markdown(section: Section) -> str:
    blocks = [message(section.title)]
    if section.rows:
        header, *rows = ([_cell(cell) for cell in row] for row in section.rows)
        blocks.append(table(header, rows))
    if section.diff:
        blocks.append(fenced("\n".join(map(printable, section.diff)), "diff"))
    return "\n\n".join(blocks)


def _cell(text: str) -> str:
    return code(text) if isinstance(text, Verbatim) else inline(str(text))
