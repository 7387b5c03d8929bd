"""A chat template, tried on a short conversation.

Jinja's sandbox keeps a template from running code, but not from looping or filling the memory.
So it is rendered in a process of its own, with a limit on both.
"""

from pathlib import Path

from tokbuild.diagnostics import TokbuildError
from tokbuild.system.limits import MAX_BYTES, MAX_SECONDS, limit_resources
from tokbuild.system.worker import isolated
from tokbuild.verify.wrappers import load_wrapper

_CHAT = [{"role": "user", "content": "ping"}, {"role": "assistant", "content": "pong"}]
_KEY = ("wrapper", "chat_template")
# What Python raises for a template's own expressions, such as `1 / 0` or `"a" + none`.
_EXPRESSION_ERRORS = ArithmeticError, LookupError, RecursionError, TypeError, ValueError


def check_chat(folder: Path, is_own: bool) -> str:
    """A template that came with a base need not fit this conversation, but it must end."""
    try:
        outcome = isolated(_render_sample, str(folder), seconds=60 * MAX_SECONDS)
    except ChildProcessError as error:
        message = f"the chat template does not finish in {MAX_SECONDS} s and {MAX_BYTES >> 30} GB"
        raise TokbuildError.of(message, "look for a runaway loop", _KEY) from error
    if "fault" not in outcome:
        return str(outcome["detail"])
    if is_own:
        raise TokbuildError.of(f"the chat template {outcome['fault']}", outcome["help"], _KEY)
    return f"the template {outcome['fault']}"


def _render_sample(folder: str) -> dict[str, str]:
    from jinja2 import TemplateError

    tokenizer = load_wrapper(Path(folder))
    templates, bos = tokenizer.chat_template, tokenizer.bos_token
    adds_bos = bos is not None and tokenizer("a").input_ids[:1] == [tokenizer.bos_token_id]
    writes_bos = True
    limit_resources()
    for template in templates.values() if isinstance(templates, dict) else [templates]:
        try:
            text = tokenizer.apply_chat_template(_CHAT, chat_template=template, tokenize=False)
        except (TemplateError, *_EXPRESSION_ERRORS) as error:
            return {"fault": f"fails on a short conversation: {error}", "help": "mend it"}
        if not all(message["content"] in text for message in _CHAT):
            return {"fault": "drops messages", "help": "write out each `message['content']`"}
        if bos and text.startswith(bos * 2):
            return {"fault": f"starts with {bos} twice", "help": "write `bos_token` once"}
        writes_bos &= bos is not None and text.startswith(bos)
    advice = (
        f"; it writes {bos} itself, so encode its text with add_special_tokens=False"
        if writes_bos
        else f"; it leaves out {bos}, so render it with tokenize=False and encode that text"
    )
    return {"detail": "renders in a sandbox" + advice * adds_bos}
