"""Vocabulary and merges files: JSON, or text with one entry per line."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tokbuild.diagnostics import Diagnostic, Key, Location, TokbuildError, refuse
from tokbuild.formats.read.json_text import JsonText, read_tokenizer_text
from tokbuild.schema.models import Merge

_WITH_NUMBER = re.compile(r"([^\t]+?)(\t| |,|;) *(-?\d{1,12}(?:\.\d+)?(?:[eE][-+]?\d{1,2})?)")
_OPENS_JSON = re.compile(r'\s*(\{\s*"[^\n]*"\s*:|\[\s*(\[\s*)?"[^\n]*"\s*[,\]])')
_MAX_LINE = 1000


@dataclass(frozen=True)
class Vocabulary:
    """`locate` takes a token; `scores`, if the file has them, are in the order of the ids."""

    ids: dict[str, int]
    scores: list[float] | None
    locate: Callable[[str | int], Location | None]
    faults: list[Diagnostic] = field(default_factory=list)


@dataclass(frozen=True)
class Merges:
    """`locate` takes an index into `pairs`."""

    pairs: list[Merge]
    locate: Callable[[int], Location]
    faults: list[Diagnostic] = field(default_factory=list)


class SplitMerges(NamedTuple):
    pairs: list[Merge]
    indices: list[int]  # each pair's index in the input, whose bad entries are skipped
    corrections: list[Diagnostic]
    guesses: list[Diagnostic]


def read_vocab(path: Path) -> Vocabulary:
    """Read `{token: id}`, a JSON list of tokens or of [token, score], or one token a line.

    Every line may carry a second column: the id, or a Unigram score.
    """
    refuse((vocabulary := scan_vocab(path)).faults)
    return vocabulary


def read_merges(path: Path) -> Merges:
    """Read one space-separated merge a line, or a JSON list of pairs or of such lines."""
    refuse((merges := scan_merges(path)).faults)
    return merges


def scan_vocab(path: Path) -> Vocabulary:
    """As `read_vocab`, but recoverable faults are returned, not raised."""
    source = _open(path)
    if isinstance(source, list):
        return _from_rows(path, *_token_lines(path, source))
    if isinstance(source.data, dict) and isinstance(source.data.get("model"), dict):
        message = f"`{path.name}` is a whole tokenizer, not a vocabulary"
        raise TokbuildError.of(message, "give it as `base`", location=Location(str(path)))
    if isinstance(source.data, dict) and source.data:
        ids, faults = validate_ids(source.data, source, ())
        return Vocabulary(ids, None, lambda token: source.locate((token,)), faults)
    entries = source.data if isinstance(source.data, list) else []
    rows = [[entry] if isinstance(entry, str) else entry for entry in entries]
    for index, row in enumerate(rows):
        kinds = list(map(type, row)) if isinstance(row, list) else []
        if kinds not in ([str], [str, int], [str, float]) or len(row) != len(rows[0]):
            message = "an entry is a token, or in every entry a token and its score"
            raise TokbuildError.of(
                message, 'write `"a"` or `["a", -1.5]`', (), source.locate((index,))
            )
    return _from_rows(path, rows, lambda index: source.locate((index,)))


def scan_merges(path: Path, known: Container[str] = ()) -> Merges:
    """As `read_merges`, but faults are returned. `known` tokens resolve an ambiguous split."""
    source = _open(path)
    entries: list[Any]
    if source == [""]:
        message = f"`{path.name}` is empty"
        raise TokbuildError.of(message, "check the file", location=Location(str(path)))
    if isinstance(source, list):
        entries = [re.sub("[ \t]+", " ", line).strip(" ") or "#version" for line in source]
    elif isinstance(source.data, list):
        entries = source.data
    else:
        message = f"`{path.name}` does not hold a list of merges"
        raise TokbuildError.of(message, 'write `[["a", "b"], ...]`', (), source.locate(()))

    def place(index: int) -> Location:
        return _line(path, source, index) if isinstance(source, list) else source.locate((index,))

    split = split_merges(entries, known)
    faults = [replace(f, location=place(int(f.key[2]))) for f in split.corrections + split.guesses]
    return Merges(split.pairs, lambda index: place(split.indices[index]), faults)


def validate_ids(
    vocab: dict[str, Any], source: JsonText, key: Key
) -> tuple[dict[str, int], list[Diagnostic]]:
    """The JSON object at `key` with a usable id for each token, and what was wrong with it."""
    ids = vocab.values()
    if not ids or (set(map(type, ids)) == {int} and min(ids) == 0 and max(ids) < len(ids)):
        return vocab, []
    faults = [_duplicate(str(token), *places) for token, *places in source.repeated_keys(key)]
    usable = {token: id for token, id in vocab.items() if type(id) is int and 0 <= id < 2**32}
    taken = set(usable.values())
    free = (id for id in range(len(vocab)) if id not in taken)
    for token, written in vocab.items():
        if token not in usable:
            is_quoted = re.fullmatch(r"[0-9]{1,9}(\.0)?", str(written))
            usable[token] = int(float(written)) if is_quoted else next(free)
            taken.add(usable[token])
            message = f"the id of `{token}` is not written as a whole number from 0 to 2^32 - 1"
            change = f"give `{token}` the id {usable[token]}"
            faults.append(Diagnostic(message, change, (), source.locate((*key, token))))
    return usable, faults


def split_merges(entries: Sequence[Any], known: Container[str]) -> SplitMerges:
    """Merges as pairs, from pairs or from strings such as "a b"."""
    is_usual = set(map(type, entries)) == {list} and set(map(len, entries)) == {2}
    if is_usual and set(map(type, chain.from_iterable(entries))) == {str}:
        return SplitMerges(list(map(tuple, entries)), list(range(len(entries))), [], [])
    found = SplitMerges([], [], [], [])
    for index, entry in enumerate(entries):
        is_text = type(entry) is str
        if is_text and entry.startswith("#version"):
            continue
        parts = entry.split(" ") if is_text else entry
        if type(parts) is not list or list(map(type, parts)) != [str, str]:
            key, shown = ("model", "merges", index), str(entry)[:200]
            spaces = [at for at, char in enumerate(shown) if char == " "] if is_text else []
            cuts = [(entry[:at], entry[at + 1 :]) for at in spaces]
            fitting = [cut for cut in cuts if cut[0] in known and cut[1] in known]
            message = f"the merge `{shown}` does not have exactly two parts"
            message += ": a string cannot hold a token with a space" if len(cuts) > 1 else ""
            if len(fitting) != 1:
                found.guesses.append(Diagnostic(message, f"remove the merge `{shown}`", key))
                continue
            parts = fitting[0]
            change = f'write the merge as the JSON pair ["{parts[0]}", "{parts[1]}"]'
            found.corrections.append(Diagnostic(message, change, key))
        found.pairs.append((parts[0], parts[1]))
        found.indices.append(index)
    return found


def _open(path: Path) -> JsonText | list[str]:
    text = read_tokenizer_text(path)
    if path.suffix.lower() == ".json" or _OPENS_JSON.match(text[:1000]):
        return JsonText(path, text)
    # Not splitlines(): U+2028 and other line separators are tokens in real vocabularies.
    return text.rstrip("\n \t").split("\n")


def _line(path: Path, lines: list[str], index: int) -> Location:
    return Location(str(path), index + 1, 1, lines[index][:200], len(lines[index][:200]))


def _token_lines(path: Path, lines: list[str]) -> tuple[list[list[Any]], Callable[[int], Location]]:
    tokens = [line.rstrip(" \t") for line in lines] if lines != [""] else []
    columns = [
        len(t) < _MAX_LINE and t[-1:].isdigit() and _WITH_NUMBER.fullmatch(t) for t in tokens
    ]
    has_numbers = 2 * sum(map(bool, columns)) > len(tokens)
    separator = next((found[2] for found in columns if found), None)
    for index, token in enumerate(tokens):
        if not token:
            problem = "this line is empty, and a token's id is the number of lines before it"
        elif token[0] in " \t" or ("\t" in token and not has_numbers):
            problem = "this token starts with white space, or holds a tab"
        elif has_numbers and not ((found := columns[index]) and found[2] == separator):
            problem = "this line lacks the number that the others end in, such as 7 or -1.5"
        else:
            continue
        help = "write one token a line, with no title or header; for white space, use a JSON file"
        raise TokbuildError.of(problem, help, (), _line(path, lines, index))
    rows: list[list[Any]] = [[token] for token in tokens]
    if has_numbers:
        rows = [[m[1], int(m[3]) if m[3].isdigit() else float(m[3])] for m in columns if m]
    return rows, lambda index: _line(path, lines, index)


def _from_rows(path: Path, rows: list[list[Any]], place: Callable[[int], Location]) -> Vocabulary:
    if not rows:
        message = f"`{path.name}` holds no tokens"
        raise TokbuildError.of(message, "check the file", location=Location(str(path)))
    numbers = [number for row in rows for number in row[1:]]
    # Whole numbers are ids, unless they are in descending order, as frequencies are.
    are_ids = all(type(n) is int and 0 <= n < 2**32 for n in numbers) and (
        numbers != sorted(numbers, reverse=True)
    )
    places: dict[str | int, int] = {}
    faults = []
    for index, (token, *_) in enumerate(rows):
        if token in places:
            faults.append(_duplicate(token, place(places[token]), place(index)))
        places[token] = index
    ids = {str(token): numbers[at] if are_ids else at for token, at in places.items()}
    scores = list(map(float, numbers)) if numbers and not are_ids else None
    return Vocabulary(ids, scores, lambda t: place(places[t]) if t in places else None, faults)


def _duplicate(token: str, earlier: Location, later: Location) -> Diagnostic:
    message = f"`{token}` is listed twice, on lines {earlier.line} and {later.line}"
    return Diagnostic(message, f"keep only the later `{token}`", (), later)
