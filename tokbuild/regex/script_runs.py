"""The `UnicodeScripts` pre-tokenizer as a pattern, with the scripts as the library knows them."""

import functools
import threading
from itertools import groupby

from tokenizers import pre_tokenizers

from tokbuild.regex.parser import Choice, Concat, Node, Repeat, Selected

_MOST_SCRIPTS = 200  # Unicode 16 has 170
_ANY = -1  # a space, or a character that the library does not know: it joins the run before it

_split = pre_tokenizers.UnicodeScripts().pre_tokenize_str
_examples: list[str] = []  # a character of each script met so far, which numbers the scripts
_lock = threading.Lock()


def script_runs() -> Node:
    """The text "  ab, γ" has the runs "ab", ", " and "γ". The leading spaces are dropped."""
    runs = ((_of({n}), Repeat(_of({n, _ANY}), 0)) for n in range(_MOST_SCRIPTS))
    return Choice(tuple(map(Concat, runs)))


def _of(scripts: set[int]) -> Selected:
    return Selected(lambda page: "".join(_by_script(page).get(n, "") for n in scripts))


@functools.lru_cache(maxsize=16)
def _by_script(page: str) -> dict[int, str]:
    found: dict[int, str] = {}
    with _lock:
        for is_known, chars in groupby(page, lambda char: bool(_split(char))):
            text = "".join(chars)
            for run, _ in _split(text) if is_known else [(text, None)]:
                script = _number(run[0]) if is_known else _ANY
                found[script] = found.get(script, "") + run
    return found


def _number(char: str) -> int:
    for number, example in enumerate(_examples):
        if len(_split(example + char)) == 1:
            return number
    _examples.append(char)
    return len(_examples) - 1
