"""The load test's chat check: each template, tried on the kinds of chat that users send."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from tokbuild.diagnostics import Diagnostic, TokbuildError
from tokbuild.recipe.rules.chat_rules import KEY, marker_warnings
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.verify.chat import Chat, Declined, render_chats
from tokbuild.verify.checks import Check

_NAME = "chat template"
_SHORT = "a short conversation"
_FUNCTION = "get_weather"
_CALL_ID = "call00001"  # Mistral's templates demand nine letters or digits
_PARAMETERS = {"city": {"type": "string", "description": "The name of a city."}}
_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": _FUNCTION,
            "description": "Look up the forecast.",
            "parameters": {"type": "object", "properties": _PARAMETERS, "required": ["city"]},
        },
    }
]
_CALL = {
    "id": _CALL_ID,
    "type": "function",
    "function": {"name": _FUNCTION, "arguments": {"city": "Oslo"}},
}
_DOCUMENTS = [{"title": "Oslo", "text": "It lies on a fjord."}]


def _turns(*contents: str) -> list[dict[str, Any]]:
    return [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(contents)]


_CHATS = {
    _SHORT: Chat(_turns("ping", "pong")),
    "a system message": Chat(
        [{"role": "system", "content": "Be brief."}, *_turns("ping")], add_generation_prompt=True
    ),
    "several turns": Chat(
        _turns("Knock", "Who's there", "Lettuce", "Come in", "Thanks"), add_generation_prompt=True
    ),
}
_TOOL_CALL = [
    *_turns("Is it raining?"),
    {"role": "assistant", "content": "", "tool_calls": [_CALL]},
    {"role": "tool", "name": _FUNCTION, "tool_call_id": _CALL_ID, "content": "drizzle"},
    {"role": "assistant", "content": "A little."},
]


def check_chat(
    folder: Path, config: dict[str, Any], file: TokenizerFile, runtime: Tokenizer, is_own: bool
) -> Check:
    """A template that came with a base need not fit these chats, but it must end."""
    given = config["chat_template"]
    templates = (
        {None: given} if isinstance(given, str) else {t["name"]: t["template"] for t in given}
    )
    trials = [trial for name, source in templates.items() for trial in _trials(name, source)]
    try:
        results = render_chats(folder, [chat for _, chat in trials])
    except TokbuildError as error:
        return Check(_NAME, False, error.diagnostics[0].message, tuple(error.diagnostics))

    bos, faults = config.get("bos_token"), list[Diagnostic]()
    outcomes: dict[str, list[str]] = {"renders": [], "declines": []}
    for (kind, chat), result in zip(trials, results, strict=True):
        subject = "the chat template" + f" `{chat.chat_template}`" * (len(templates) > 1)
        if isinstance(result, Declined) and kind != _SHORT:
            outcomes["declines"].append(kind)
        elif isinstance(result, TokbuildError):
            (cause,) = result.diagnostics
            faults.append(replace(cause, message=f"{subject} fails on {kind}: {cause.message}"))
        else:
            outcomes["renders"].append(kind)
            faults += _text_faults(subject, kind, chat, result, bos)
            # The markers that are spelled out in the source are the business of `inert_parts`.
            joined = [
                m for m in re.findall("<[^<>]+>", result) if m not in templates[chat.chat_template]
            ]
            faults += marker_warnings(subject, " ".join(joined), file)

    errors = [fault for fault in faults if fault.severity == "error"]
    if errors:
        own = tuple(dict.fromkeys(faults)) if is_own else ()
        return Check(
            _NAME, not is_own, "as with the base, " * (not is_own) + errors[0].message, own
        )
    detail = "; ".join(f"{verb} {_listed(kinds)}" for verb, kinds in outcomes.items() if kinds)
    if bos and runtime.encode("a").ids[:1] == [runtime.token_to_id(bos)]:
        if all(text.startswith(bos) for text in results if isinstance(text, str)):
            detail += f"; it writes {bos} itself, so encode its text with add_special_tokens=False"
        else:
            detail += (
                f"; it leaves out {bos}, so render it with tokenize=False and encode that text"
            )
    return Check(_NAME, True, detail, tuple(dict.fromkeys(faults)) if is_own else ())


def _trials(name: str | None, source: str) -> Iterator[tuple[str, Chat]]:
    """A template with a name such as `tool_use` is only ever used with what it is made for."""
    tools = _TOOLS if re.search(r"\btools\b", source) else None
    documents = _DOCUMENTS if re.search(r"\bdocuments\b", source) else None
    for kind, chat in _CHATS.items():
        if name not in (None, "default"):
            chat = chat._replace(tools=tools, documents=documents)
        yield kind, chat._replace(chat_template=name)
    if "tool_calls" in source:
        yield "a tool call", Chat(_TOOL_CALL, tools, chat_template=name)
    elif tools:
        yield "a list of tools", Chat(_turns("Is it raining?"), tools, True, chat_template=name)


def _text_faults(
    subject: str, kind: str, chat: Chat, text: str, bos: str | None
) -> Iterator[Diagnostic]:
    if lost := [message["role"] for message in chat.messages if message["content"] not in text]:
        yield Diagnostic(
            f"{subject} drops messages: given {kind}, it leaves out the {lost[0]}'s",
            "write out each `message['content']`, or turn the chat down with `raise_exception`",
            KEY,
        )
    if bos and text.startswith(bos * 2):
        yield Diagnostic(f"{subject} starts with {bos} twice", "write `bos_token` once", KEY)
    wanted = "Oslo" if chat.messages is _TOOL_CALL else _FUNCTION if chat.tools else ""
    if kind not in _CHATS and wanted not in text:
        what = "the call's arguments" if chat.messages is _TOOL_CALL else "the tool's name"
        help = "a tool and a call both have them under `function`; `| tojson` writes all of it"
        yield Diagnostic(
            f"given {kind}, {subject} leaves out {what}", help, KEY, severity="warning"
        )


def _listed(kinds: list[str]) -> str:
    return ", ".join(dict.fromkeys(kinds))
