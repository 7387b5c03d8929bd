"""Sizes as people write them, in a recipe, an option or the environment."""

import os
import re
from contextlib import suppress
from typing import Any

from pydantic import ByteSize, TypeAdapter

from tokbuild.diagnostics import TokbuildError


def parse_size(value: Any) -> int:
    """The bytes in "200MB", "1.5 GiB" or 1000."""
    # Pydantic reads a prefix of the text, and would take "1,5GB" for 1.
    if re.fullmatch(r"[0-9]{1,20}((\.[0-9]+)? ?[A-Za-z]+)?", str(value)):
        with suppress(ValueError):
            return int(TypeAdapter(ByteSize).validate_python(str(value)))
    raise ValueError("expected a size such as `200MB` or `1.5GB`")


def size_setting(variable: str) -> int | None:
    """A size from the environment."""
    try:
        return parse_size(os.environ[variable]) if os.environ.get(variable) else None
    except ValueError as error:
        raise TokbuildError.of(f"{variable} is `{os.environ[variable]}`", str(error)) from None
