"""Users' text in GitHub-flavoured Markdown, where it must stay text."""

import re
from collections.abc import Iterable, Sequence

from tokbuild.diagnostics import printable

_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&~#$]")
_BLOCK_MARKUP = re.compile(r"^[-+=]|(?<=\d)[.)](?= |$)")


def code(text: str) -> str:
    """A code span. Inside one, GitHub makes no link, mention or emoji either."""
    text = printable(text) or " "
    fence = _fence(text)
    # A reader strips one space from each end, unless there is nothing but spaces.
    pad = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def fenced(text: str, language: str) -> str:
    fence = _fence(text).ljust(3, "`")
    return f"{fence}{language}\n{text}\n{fence}"


def inline(text: str) -> str:
    """Text within a line or a cell, with its markup escaped."""
    return _INLINE_MARKUP.sub(r"\\\g<0>", printable(text))


def message(text: str) -> str:
    """One of our messages, which has users' text between backticks."""
    parts = text.split("`")
    return "".join(code(part) if at % 2 else inline(part) for at, part in enumerate(parts))


def prose(text: str) -> str:
    """Running text on one line, with its markup escaped."""
    return _BLOCK_MARKUP.sub(r"\\\g<0>", inline(" ".join(text.split())))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table of Markdown cells: pass users' text through `code` or `prose` first."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def _fence(text: str) -> str:
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
