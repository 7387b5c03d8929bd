"""A domain's lexer as data: words and patterns, compiled to a plain `Split`."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tokenizers
from pydantic import Field

from tokbuild.diagnostics import Diagnostic, Location, TokbuildError, library_errors, quoted, refuse
from tokbuild.schema.component import Component, RegexPattern, Text, listed, pattern_text
from tokbuild.schema.pre_tokenizers import Split
from tokbuild.system.atomic_files import project_file, read_text

MAX_WORD_LENGTH = 10_000
_MAX_FILE_BYTES = 16 << 20
_MAX_FAULTS = 10
_QUOTED = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+"')
_UNCLEAR = re.compile(r"\A[\s\ufeff]|\s\Z|[\x00-\x1f]")


class Lexicon(Component):
    """Split as a lexer does: the longest word or pattern wins. Other text is kept."""

    type: Literal["Lexicon"] = "Lexicon"
    words: Text | list[Text] = Field(
        default_factory=list, description="Literal text: a list, or a file with one word a line."
    )
    patterns: Annotated[list[Text], listed(Text)] = Field(
        default_factory=list,
        description="Regular expressions of classes, groups, `|` and greedy repeats.",
    )
    as_alphabet: bool = Field(
        False, description="Take the matches as atoms, and learn tokens of one or more whole atoms."
    )


@dataclass(frozen=True)
class Unmatched:
    """The share of characters that a lexicon did not match, and the commonest such stretches."""

    share: float
    examples: list[str]


def words_of(lexicon: Lexicon, root: Path) -> list[str]:
    """A words file is looked for under `root`."""
    if not isinstance(lexicon.words, str):
        return lexicon.words
    if words := read_words(project_file(root, lexicon.words, ("words",))):
        return words
    help = "put one on each line, or leave `words` out"
    raise TokbuildError.of(f"`{lexicon.words}` holds no words", help, ("words",))


def compile_lexicon(lexicon: Lexicon, root: Path) -> Split:
    """The `Split` that behaves as the lexicon."""
    words = words_of(lexicon, root)
    if not words and not lexicon.patterns:
        message = "the Lexicon has no words and no patterns"
        raise TokbuildError.of(message, "list some under `words` or `patterns`", ("words",))
    if len(longest := max(words, key=len, default="")) > MAX_WORD_LENGTH:
        raise TokbuildError.of(
            f"the word {quoted(longest[:40])}... is longer than {MAX_WORD_LENGTH:,} characters",
            "put one word on each line",
            ("words",),
        )
    # Every recipe loads this module for the model above, and few need the compiler.
    from tokbuild.lexicon.longest_match import Patterns
    from tokbuild.lexicon.trie import longest_match

    regex = longest_match(words, Patterns(lexicon.patterns))
    with library_errors("the Lexicon does not compile", "use fewer words or simpler patterns"):
        tokenizers.Regex(regex)
    return Split(pattern=RegexPattern(Regex=regex))


def read_words(path: Path) -> list[str]:
    r"""One word a line. A line in double quotes is a JSON string, such as " " or "\n"."""
    words, faults = [], []
    for number, line in enumerate(read_text(path, _MAX_FILE_BYTES).split("\n"), 1):
        if _QUOTED.fullmatch(bare := line.strip()):
            word = json.loads(bare)
            if not re.search("[\ud800-\udfff]", word):
                words.append(word)
                continue
            fault = "holds half of a surrogate pair", "type the character itself"
        elif bare and _UNCLEAR.search(line):
            fault = (
                "has white space at an end, a tab or a control character",
                f"remove it or, if it is part of the word, write the line as {json.dumps(line)}",
            )
        else:
            words += [line] if bare else []
            continue
        where = Location(str(path), number, 1, line, len(line))
        faults.append(Diagnostic(f"this word {fault[0]}", fault[1], ("words",), where))
        if len(faults) == _MAX_FAULTS:
            break
    refuse(faults)
    return words


def format_words(words: Iterable[str]) -> str:
    """The text of a file from which `read_words` gets these words."""
    return "".join(
        (json.dumps(word) if _UNCLEAR.search(word) or _QUOTED.fullmatch(word) else word) + "\n"
        for word in words
    )


def unmatched_share(split: Split, documents: Iterable[str]) -> Unmatched:
    """How much of some normalized text a compiled lexicon leaves unmatched."""
    regex = tokenizers.Regex(pattern_text(split.pattern))
    leftovers_of = tokenizers.pre_tokenizers.Split(regex, "removed").pre_tokenize_str
    leftovers: Counter[str] = Counter()
    total = 0
    for document in documents:
        total += len(document)
        leftovers.update(text for text, _ in leftovers_of(document))
    missed = sum(len(text) * count for text, count in leftovers.items())
    return Unmatched(missed / (total or 1), [text[:40] for text, _ in leftovers.most_common(5)])
