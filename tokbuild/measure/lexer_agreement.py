"""Collect a Python lexer's words, and compare a tokenizer's splits with the lexer's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tokbuild.corpus.files import find_files
from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.lexicon.longest_match import Patterns
from tokbuild.lexicon.to_split import Lexicon, compile_lexicon, format_words
from tokbuild.measure.phrasing import first_difference
from tokbuild.measure.python_lexer import Line
from tokbuild.schema.models import WordLevel
from tokbuild.schema.pre_tokenizers import Sequence, SpaceSplit
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.atomic_files import write_file

_SHOWN = 5
_CONTEXT = 3
_BATCH = 1000


@dataclass(frozen=True)
class Disagreement:
    """Where two splits of a line first differ, with a few words on either side."""

    location: str
    text: str
    lexer: list[str]
    tokenizer: list[str]


@dataclass(frozen=True)
class Agreement:
    lines: int
    agreeing: int
    first_differences: list[Disagreement]


@dataclass(frozen=True)
class Collected:
    """The words of all lines, and the agreement on a held-out tenth with those of the rest."""

    words: list[str]
    patterns: list[str]
    skips_space: bool
    agreement: Agreement


def collect(lines: list[Line], patterns: Patterns) -> Collected:
    """The lexer's words, except those that the patterns match."""
    if len(lines) < 2:
        message = "the corpus has fewer than two different lines, so none can be held out"
        raise TokbuildError.of(message, "give a file with one example a line")
    held_out = lines[9::10] or lines[-1:]
    hidden = {line.text for line in held_out}

    def words_in(some: Iterable[Line]) -> list[str]:
        distinct = {word for line in some for word in line.words}
        return sorted(word for word in distinct if patterns.after(word) is not None)

    words = words_in(lines)
    skips_space = all(word.split() == [word] for word in words) and any(
        line.lacks_only_space for line in lines
    )
    known = words_in(line for line in lines if line.text not in hidden)
    split = compile_lexicon(Lexicon(words=known, patterns=patterns.sources), Path())
    spaces = [SpaceSplit(type="WhitespaceSplit")] if skips_space else []
    file = TokenizerFile(
        pre_tokenizer=Sequence(pretokenizers=[*spaces, split]),
        model=WordLevel(vocab={"?": 0}, unk_token="?"),
    )
    return Collected(words, patterns.sources, skips_space, agreement(held_out, file))


def save_words(words: list[str], path: Path, corpus: str) -> None:
    if path.exists() and any(path.samefile(file.path) for file in find_files(corpus, Path())):
        raise TokbuildError.of(f"`{path}` is part of the corpus", "give `--out` another name")
    write_file(path, format_words(words))


def agreement(lines: list[Line], file: TokenizerFile) -> Agreement:
    """On how many lines the tokenizer splits exactly where the lexer does."""
    splits = zip(lines, _splits([line.text for line in lines], file), strict=True)
    differing = [(line, words) for line, words in splits if words != line.words]
    shown = [_difference(line, words) for line, words in differing[:_SHOWN]]
    return Agreement(len(lines), len(lines) - len(differing), shown)


def _splits(texts: list[str], file: TokenizerFile) -> Iterator[list[str]]:
    """Each text cut into its pre-tokenizer's pieces or, if there is none, into its tokens."""
    runtime = file.replace(post_processor=None).plain_runtime()
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        with library_errors("the tokenizer cannot encode the corpus"):
            encodings = runtime.encode_batch(batch)
        for text, encoding in zip(batch, encodings, strict=True):
            word_ids = encoding.word_ids if file.pre_tokenizer else range(len(encoding))
            spans = list(zip(word_ids, encoding.offsets, strict=True))
            starts = {word_id: first for word_id, (first, _) in reversed(spans)}
            ends = {word_id: last for word_id, (_, last) in spans}
            yield [text[starts[word_id] : end] for word_id, end in ends.items()]


def _difference(line: Line, words: list[str]) -> Disagreement:
    same = first_difference(line.words, words)
    window = slice(max(0, same - _CONTEXT), same + _CONTEXT + 1)
    return Disagreement(
        str(line.location(len("".join(line.words[:same])))),
        line.text,
        line.words[window],
        words[window],
    )
