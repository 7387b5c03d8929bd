"""Tokens that only hold an id. The library needs every id below the highest to have a token."""

import re
from collections.abc import Container

MAX_PLACEHOLDERS = 100_000

_PLACEHOLDER = re.compile(r"<unused_\d+>_*")


def placeholder(id: int, taken: Container[str] = ()) -> str:
    token = f"<unused_{id}>"
    while token in taken:
        token += "_"
    return token


def is_placeholder(token: str) -> bool:
    return _PLACEHOLDER.fullmatch(token) is not None
