r"""A split pattern as tiktoken reads it (Rust's fancy-regex), rewritten for Oniguruma.

The two engines accept much the same syntax, but read some of it differently: `\p{N}{1,3}+` is
possessive in the one and a repeated group in the other, and `$` ends the text or each line.
"""

import re

_ESCAPE = r"\\(?:[pPxuU]\{[^}]*\}|[pP]\w|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|.)"
_LEXEME = re.compile(
    rf"(?P<escape>{_ESCAPE})"
    r"|\(\?(?P<on>[imsx]*)(?:-(?P<off>[imsx]+))?(?P<end>[:)])"
    r"|(?P<group>\((?:\?(?:[=!>]|<[=!]|P?<\w+>))?)"
    r"|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})(?P<mode>[+?]?)"
    r"|.",
    re.DOTALL,
)
_IN_CLASS = re.compile(rf"{_ESCAPE}|\[\^?\]?|.", re.DOTALL)


def to_oniguruma(pattern: str) -> str:
    r"""`\d{1,3}+|\s+$` -> `(?>\d{1,3})|\s+\z`. What both engines read alike stays as written."""
    out: list[str] = []
    atom = 0  # where in `out` the item starts that a quantifier would repeat
    flags: set[str] = set()
    groups: list[tuple[int, set[str]]] = []  # each open group's start, and the flags outside it
    position = 0
    while found := _LEXEME.match(pattern, position):
        text, position = found[0], found.end()
        if repeat := found["repeat"]:
            if repeat[0] == "{" and found["mode"] == "+":
                out.insert(atom, "(?>")
                text = f"{repeat})"
            elif repeat[1:-1].isdigit():  # Oniguruma takes `{2}?` for optional, not lazy
                text = repeat
            out.append(text)
            continue
        atom = len(out)
        if found["group"] or found["end"] == ":":
            groups.append((atom, flags))
        if found["end"]:
            on, off = found["on"], found["off"] or ""
            flags = (flags | set(on)) - set(off)
            # `m` and `s` mean other things there, so their effects are written out below.
            kept = re.sub("[ms]", "", f"{on}-{off}").rstrip("-")
            text = f"(?{kept}{found['end']}" if kept or found["end"] == ":" else ""
        elif found["group"]:
            text = text.replace("?P<", "?<")
        elif found["escape"]:
            text = _escape(text)
        elif text == "[":
            text, position = _character_class(pattern, found.start())
        elif text == ")" and groups:
            atom, flags = groups.pop()
        elif text in "^$" and "m" not in flags:
            text = r"\A" if text == "^" else r"\z"
        elif text == "." and "s" in flags:
            text = r"[\s\S]"
        out.append(text)
    return "".join(out)


def _character_class(pattern: str, start: int) -> tuple[str, int]:
    """The class that opens at `start`, which may hold others, and where it ends."""
    parts, depth = list[str](), 0
    for found in _IN_CLASS.finditer(pattern, start):
        parts.append(_escape(found[0]))
        depth += found[0].startswith("[") - (found[0] == "]")
        if not depth:
            return "".join(parts), found.end()
    return "".join(parts), len(pattern)


def _escape(text: str) -> str:
    # In Oniguruma `\xe9` is a byte, and `\U` and `\u{...}` are unknown.
    if code := re.fullmatch(r"\\(?:x([89A-Fa-f]\w)|U(\w{8})|[uU]\{(\w+)\})", text):
        return rf"\x{{{code[code.lastindex or 0]}}}"
    if name := re.fullmatch(r"\\([pP])(?:(\w)|\{(?i:script|sc|gc)[=:](\w+)\})", text):
        return rf"\{name[1]}{{{name[2] or name[3]}}}"
    return text
