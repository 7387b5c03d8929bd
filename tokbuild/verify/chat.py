"""Rendering chats with a bundle's template.

Jinja's sandbox keeps a template from running code, but not from looping or filling the memory.
So it is rendered in a process of its own, with a limit on both.
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.rules.chat_rules import KEY
from tokbuild.schema.models import BPE
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.atomic_files import read_text
from tokbuild.system.limits import MAX_BYTES, MAX_SECONDS, limit_resources
from tokbuild.system.worker import isolated
from tokbuild.verify.wrappers import load_wrapper

# What Python raises for a template's own expressions, such as `1 / 0` or `"a" + none`.
_EXPRESSION_ERRORS = ArithmeticError, LookupError, RecursionError, TypeError, ValueError


class Chat(NamedTuple):
    """The arguments of `apply_chat_template`."""

    messages: Sequence[dict[str, Any]]
    tools: Sequence[dict[str, Any]] | None = None
    add_generation_prompt: bool = False
    documents: Sequence[dict[str, str]] | None = None
    chat_template: str | None = None  # the name of one of several


class Declined(TokbuildError):
    """The template itself turned the chat down, with `raise_exception`."""


def render_chats(folder: Path, chats: Sequence[Chat]) -> list[str | TokbuildError]:
    """The text of each chat, or why it failed. Raises if there is no template or it runs away."""
    config = read_text(folder / "tokenizer_config.json")
    if not json.loads(config).get("chat_template"):
        raise TokbuildError.of("there is no chat template", "add `wrapper.chat_template`", KEY)
    with tempfile.TemporaryDirectory() as temporary:  # rendering needs no vocabulary
        Path(temporary, "tokenizer_config.json").write_bytes(config.encode())
        Path(temporary, "tokenizer.json").write_text(TokenizerFile(model=BPE()).to_json())
        try:
            arguments = [chat._asdict() for chat in chats]
            return isolated(_render, Path(temporary), arguments, seconds=60 * MAX_SECONDS)
        except ChildProcessError as error:
            limits = f"{MAX_SECONDS} s and {MAX_BYTES >> 30} GB"
            message = f"the chat template does not finish in {limits}"
            raise TokbuildError.of(message, "look for a runaway loop", KEY) from error


def _render(folder: Path, chats: list[dict[str, Any]]) -> list[str | TokbuildError]:
    from jinja2 import TemplateError

    tokenizer, results = load_wrapper(folder), list[str | TokbuildError]()
    limit_resources()
    for chat in chats:
        try:
            results.append(
                tokenizer.apply_chat_template(chat.pop("messages"), **chat, tokenize=False)
            )
        except (TemplateError, *_EXPRESSION_ERRORS) as error:
            kind = Declined if type(error) is TemplateError else TokbuildError
            results.append(kind.of(str(error), "mend the template", KEY))
    return results
