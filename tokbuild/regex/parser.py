"""Most of Oniguruma's syntax, as a tree.

Classes are kept as they were written: only the library's own engine knows what they hold.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass


class Unsupported(Exception):
    """The pattern is outside the subset. The message names the construct."""


@dataclass(frozen=True, slots=True)
class Literal:
    text: str


@dataclass(frozen=True, slots=True)
class CharClass:
    r"""Any one character that `source`, such as `[^\s\p{L}]`, matches."""

    source: str


@dataclass(frozen=True, slots=True)
class Selected:
    """Any one character that `select` picks out of a text. No pattern spells this."""

    select: Callable[[str], Iterable[str]]


CharSet = CharClass | Selected


@dataclass(frozen=True, slots=True)
class Look:
    """A test of the next or the previous character, which takes no text."""

    chars: CharSet
    behind: bool = False
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Concat:
    parts: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Choice:
    """The first option that leads to a match wins."""

    options: tuple["Node", ...]


@dataclass(frozen=True, slots=True)
class Repeat:
    body: "Node"
    low: int
    high: int | None = None
    greedy: bool = True


@dataclass(frozen=True, slots=True)
class Lookahead:
    """A test of what follows, of any length. Like the next two, it needs a backtracking engine."""

    body: "Node"
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Atomic:
    """`(?>...)`: once the body has matched, its other ways to match are forgotten."""

    body: "Node"


@dataclass(frozen=True, slots=True)
class SearchStart:
    r"""`\G`: the place where the last match ended."""


Node = Literal | CharSet | Look | Concat | Choice | Repeat | Lookahead | Atomic | SearchStart

ANY = CharClass("(?m:.)")

_WORD = CharClass(r"\w")
_AFTER_WORD, _AFTER_OTHER = Look(_WORD, True), Look(_WORD, True, True)
_BEFORE_WORD, _BEFORE_OTHER = Look(_WORD), Look(_WORD, negated=True)
_AT_START = Look(ANY, behind=True, negated=True)
_ANCHORS: dict[str, Node] = {
    "^": Choice((_AT_START, Concat((Look(CharClass(r"\n"), behind=True), Look(ANY))))),
    "$": Look(CharClass(r"[^\n]"), negated=True),
    r"\A": _AT_START,
    r"\z": Look(ANY, negated=True),
    r"\b": Choice((Concat((_AFTER_WORD, _BEFORE_OTHER)), Concat((_AFTER_OTHER, _BEFORE_WORD)))),
    r"\B": Choice((Concat((_AFTER_WORD, _BEFORE_WORD)), Concat((_AFTER_OTHER, _BEFORE_OTHER)))),
}
_CONTROLS = dict(zip("tnrfvae", "\t\n\r\f\v\a\x1b", strict=True))
_BOUNDS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
# Ignoring case, one character matches each of these: ß, ﬆ, ﬀ, ﬁ and ﬂ.
_LIGATURES = ("ss", "st", "ff", "fi", "fl")

_ESCAPE = (
    r"\\(?:x\{0*(?:10|[0-9A-Fa-f])?[0-9A-Fa-f]{1,4}\}|x[0-7][0-9A-Fa-f]|u[0-9A-Fa-f]{4}"
    r"|[tnrfvae]|[^A-Za-z0-9])"
)
_LIST_ITEM = re.compile(rf"([^\\\[\]^&-]|{_ESCAPE})(?:-([^\\\[\]^&-]|{_ESCAPE}))?")
_LIST = re.compile(rf"\[(?:{_LIST_ITEM.pattern})++\]")
_TOKEN = re.compile(
    r"""(?P<text> [^\\\[().|^$?*+{]+ (?![?*+{]) | [^\\\[().|^$?*+{] | \{ (?!\d+,?\d*\}|,\d+\}) )
      | (?P<close> [|)] | \Z )
      | (?P<repeat> [?*+] [?+]? | \{ \d+ \} | \{ \d*,\d* \} \?? )
      | (?P<look> \(\?<?[=!] )
      | (?P<group> \( (?: \?<\w+> | \? (?P<on>[im]*) (?:-(?P<off>[im]+))? [:)] | (?![?*]) ) )
      | (?P<atomic> \(\?> )
      | (?P<anchor> [$^] | \\[AzbBG] )
      | (?P<set> \. | \\[dDsSwWhH] | \\[pP]\{[^}]*\} )
      | (?P<bracket> \[ )
      | (?P<escape> """
    + _ESCAPE
    + r""" )
      | (?P<other> \(\?. | \\. | . )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_IN_BRACKET = re.compile(r"\[:\^?[a-z]+:\]|(?P<open>\[\^?\]?)|(?P<close>\])|\\.", re.DOTALL)


def parse(regex: str, backtracking: bool = False) -> Node:
    r"""`a|\d+` -> Choice((Literal("a"), Repeat(CharClass(r"\d"), 1))), or raise Unsupported.

    Without `backtracking`, only what a DFA can match is accepted.
    """
    parser = _Parser(regex, backtracking)
    try:
        tree = parser.choice(frozenset())
    except RecursionError:
        raise Unsupported("groups nested this deep") from None
    if parser.position < len(regex):
        raise Unsupported("a `)` that closes nothing")
    return tree


def can_be_empty(node: Node) -> bool:
    match node:
        case Literal(text):
            return not text
        case Concat(parts):
            return all(map(can_be_empty, parts))
        case Choice(options):
            return any(map(can_be_empty, options))
        case Repeat(body, low):
            return low == 0 or can_be_empty(body)
        case Atomic(body):
            return can_be_empty(body)
    return isinstance(node, Look | Lookahead | SearchStart)


def as_set(node: Node) -> CharSet | None:
    """The set of characters that `node` is, if it is one."""
    if isinstance(node, Literal) and len(node.text) == 1:
        return CharClass(rf"\x{{{ord(node.text):x}}}")
    return node if isinstance(node, CharSet) else None


def listed(chars: CharSet) -> list[range] | None:
    """The code points of a class that only lists them: `[a-cx]` -> [range(97, 100), ...]."""
    if not isinstance(chars, CharClass) or not _LIST.fullmatch(chars.source):
        return None
    pairs = _LIST_ITEM.findall(chars.source[1:-1])
    return [range(ord(_unescape(low)), ord(_unescape(high or low)) + 1) for low, high in pairs]


def _unescape(text: str) -> str:
    r"""One character: `a`, `\.`, `\n` or `\x{3b1}`."""
    if len(text) > 2:
        return chr(int(text[2:].strip("{}"), 16))
    return _CONTROLS.get(text[1], text[1]) if len(text) == 2 else text


class _Parser:
    def __init__(self, regex: str, backtracking: bool) -> None:
        self.regex, self.position, self.backtracking = regex, 0, backtracking
        self.last_folded = ""

    def choice(self, flags: frozenset[str]) -> Node:
        """Read up to the `)` that closes this group, or to the end."""
        options: list[Node] = []
        parts: list[Node] = []
        while token := _TOKEN.match(self.regex, self.position):
            kind, text = token.lastgroup, token[0]
            if kind == "close":
                options.append(parts[0] if len(parts) == 1 else Concat(tuple(parts)))
                if text != "|":
                    break
                parts, self.last_folded = [], ""
            self.position = token.end()
            if kind == "repeat":
                if not parts or ("i" in flags and text[0] == "{"):
                    raise Unsupported(f"`{text}` in this place")
                parts[-1] = _repeat(parts[-1], text, self.backtracking)
            elif kind != "close":
                parts.append(self.atom(token, flags))
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def atom(self, token: re.Match[str], flags: frozenset[str]) -> Node:
        text = token[0]
        match token.lastgroup:
            case "text":
                return self.literal(text, flags)
            case "escape":
                return self.literal(_unescape(text), flags)
            case "anchor" if text in _ANCHORS:
                return _ANCHORS[text]
            case "anchor" if self.backtracking:
                return SearchStart()
            case "atomic" if self.backtracking:
                return Atomic(self.group(flags))
            case "set" if text == ".":
                return ANY if "m" in flags else CharClass(text)
            case "set":
                return _char_class(text, flags)
            case "bracket":
                return _char_class(self.bracket(token.start()), flags)
            case "group":
                flags = flags.union(token["on"] or "").difference(token["off"] or "")
                # A bare `(?i)` takes in the rest of its group, later options included.
                return self.choice(flags) if text.endswith(")") else self.group(flags)
            case "look":
                if chars := as_set(body := self.group(flags)):
                    return Look(chars, behind="<" in text, negated="!" in text)
                if self.backtracking and "<" not in text:
                    return Lookahead(body, negated="!" in text)
                raise Unsupported(f"`{text}...)` around more than one character")
        raise Unsupported(f"`{text}`")

    def group(self, flags: frozenset[str]) -> Node:
        body = self.choice(flags)
        if self.position == len(self.regex):
            raise Unsupported("a `(` that is never closed")
        self.position += 1
        return body

    def bracket(self, start: int) -> str:
        depth = 0
        for token in _IN_BRACKET.finditer(self.regex, start):
            depth += (token.lastgroup == "open") - (token.lastgroup == "close")
            if depth == 0:
                self.position = token.end()
                return self.regex[start : self.position]
        raise Unsupported("a `[` that is never closed")

    def literal(self, text: str, flags: frozenset[str]) -> Node:
        if "i" not in flags:
            return Literal(text)
        folded, self.last_folded = self.last_folded + text.lower(), text[-1].lower()
        if not text.isascii() or any(pair in folded for pair in _LIGATURES):
            raise Unsupported(f"`{text}` with case ignored")
        parts = [CharClass(f"(?i:{char})") if char.isalpha() else Literal(char) for char in text]
        return parts[0] if len(parts) == 1 else Concat(tuple(parts))


def _char_class(source: str, flags: frozenset[str]) -> CharClass:
    if "i" not in flags:
        return CharClass(source)
    # With case ignored, a class that holds ß also matches the two characters "ss".
    if not source.isascii() or re.search(r"\^|\[:|\\(?![dsrnt])\w", source):
        raise Unsupported(f"`{source}` with case ignored")
    return CharClass(f"(?i:{source})")


def _repeat(body: Node, text: str, backtracking: bool) -> Node:
    suffix = text[-1] if len(text) > 1 and text[-1] in "?+" else ""
    if text[0] in _BOUNDS:
        low, high = _BOUNDS[text[0]]
    else:
        numbers = text.strip("{}?").split(",")
        low, high = int(numbers[0] or 0), int(numbers[-1]) if numbers[-1] else None
    repeat = Repeat(body, low, high, greedy=suffix != "?")
    if high is not None and high < low:
        raise Unsupported(f"`{text}`")
    if high != 1 and can_be_empty(body):
        raise Unsupported(f"`{text}` after a part that can match nothing")
    # Oniguruma folds two repeats into one, which for most pairs changes what matches first.
    is_exact = backtracking and isinstance(body, Repeat) and body.low == body.high and body.low > 1
    if isinstance(body, Repeat) and not ((_is_plain(body) or is_exact) and _is_plain(repeat)):
        raise Unsupported(f"`{text}` after another repeat")
    if suffix != "+":
        return repeat
    if not (chars := as_set(body)):
        if backtracking:
            return Atomic(repeat)
        raise Unsupported(f"`{text}` after more than one character")
    no_more = Look(chars, negated=True)  # a possessive repeat gives nothing back
    return Choice((body, no_more)) if high == 1 else Concat((repeat, no_more))


def _is_plain(repeat: Repeat) -> bool:
    return repeat.greedy and (repeat.low, repeat.high) in _BOUNDS.values()
