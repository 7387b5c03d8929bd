"""An import and its original, both run in transformers, which also renders their chats."""

import tempfile
from pathlib import Path
from typing import Any

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read import auto_tokenizer
from tokbuild.formats.read.observation import NoRuntime, Observation
from tokbuild.formats.read.tokenizer_files import Files
from tokbuild.schema.wrapper import Definition
from tokbuild.system.limits import MAX_SECONDS, limit_resources
from tokbuild.system.worker import Worker, isolated

_USER = {"role": "user", "content": " Ping\n"}
_TOOL = {"name": "add", "description": "Add.", "parameters": {"type": "object", "properties": {}}}
_CONVERSATIONS: dict[str, dict[str, Any]] = {
    "two turns": {"conversation": [_USER, {"role": "assistant", "content": "Pong"}]},
    "a system message": {
        "conversation": [{"role": "system", "content": "Be brief."}, _USER],
        "add_generation_prompt": True,
    },
    "tools": {"conversation": [_USER], "tools": [{"type": "function", "function": _TOOL}]},
    "an image": {"conversation": [{"role": "user", "content": [{"type": "image"}]}]},
}
_RUNAWAY = "chats were not compared, since the chat template does not finish"


def run_both(
    files: Files,
    name: str,
    tokenizer_json: str | None,
    uses_class: bool,
    definition: Definition,
    texts: list[str],
) -> tuple[Observation, Observation]:
    """The original first. The first four arguments are those of `auto_tokenizer.load`."""
    arguments = (files, name, tokenizer_json, uses_class), definition.files(), texts
    losses = []
    if definition.wrapper.chat_template:
        try:
            return isolated(_run_both, *arguments, True, seconds=60 * MAX_SECONDS)
        except ChildProcessError:
            losses = [_RUNAWAY]
    with Worker() as worker:
        theirs, ours = worker.call(_run_both, *arguments, False)
    return theirs._replace(losses=losses), ours


def _run_both(
    original: tuple[Files, str, str | None, bool],
    written: dict[str, str],
    texts: list[str],
    renders_chats: bool,
) -> tuple[Observation, Observation]:
    from transformers import TokenizersBackend

    try:
        source = auto_tokenizer.load(*original)
        theirs = auto_tokenizer.observe(source, texts)
    except TokbuildError as error:  # some classes take no plain text, such as LayoutLM's
        raise NoRuntime(*error.diagnostics) from error
    with tempfile.TemporaryDirectory() as folder:
        for name, text in written.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with library_errors("transformers cannot load the imported tokenizer"):
            imported = TokenizersBackend.from_pretrained(folder)
    ours = auto_tokenizer.observe(imported, texts)
    if not renders_chats:
        return theirs, ours
    limit_resources()
    return theirs._replace(chats=_chats(source)), ours._replace(chats=_chats(imported))


def _chats(wrapper: Any) -> dict[str, str]:
    templates = wrapper.chat_template
    if not isinstance(templates, dict):
        templates = {"default": templates} if templates else {}
    return {
        f"the template `{name}`, given {label}": _rendered(wrapper, template, arguments)
        for name, template in templates.items()
        for label, arguments in _CONVERSATIONS.items()
    }


def _rendered(wrapper: Any, template: str, arguments: dict[str, Any]) -> str:
    try:
        # `strftime_now` is replaced, or the clock could tick between the two runs.
        text = wrapper.apply_chat_template(
            chat_template=template, tokenize=False, strftime_now=str, **arguments
        )
    except MemoryError as error:
        raise ChildProcessError from error
    except Exception as error:  # a template can raise anything, and both must fail alike
        return f"an error: {error}"
    return str(text)
