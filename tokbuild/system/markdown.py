"""Users' text in GitHub-flavoured Markdown, where it must stay text."""

import re
from collections.abc import Iterable, Sequence

from tokbuild.diagnostics import printable

_MARKUP = re.compile(r"[\\`*_\[\]<>&~#$]|^[-+=]|(?<=\d)[.)](?= |$)")


def code(text: str) -> str:
    """A code span. Inside one, GitHub makes no link, mention or emoji either."""
    text = printable(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    # A reader strips one space from each end, unless there is nothing but spaces.
    pad = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def prose(text: str) -> str:
    """Running text on one line, with its markup escaped."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split())))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table of Markdown cells: pass users' text through `code` or `prose` first."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines
    )
