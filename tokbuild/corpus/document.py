"""The unit of text that is counted, measured and tested on. Importing it loads no numpy."""

from collections.abc import Callable, Sequence

Document = str | list[str]  # a text, or the words of a text that the user has split
WordSplitter = Callable[[str], Sequence[str]]  # from a text to its words


def text_of(document: Document) -> str:
    return document if isinstance(document, str) else "".join(document)
