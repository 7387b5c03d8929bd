"""Parallel text: a file for each language, in which line N says the same in all of them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tokbuild.corpus.decoding import format_of, open_text
from tokbuild.corpus.readers.registry import PLAIN_TEXT
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import LocalSource, OpenSource, open_corpus
from tokbuild.diagnostics import Diagnostic, TokbuildError, counted, outside_recipe, refuse

MAX_PARALLEL_BYTES = 16 << 20  # for each language; all of it is encoded in each round of `balance`

_SAME_CONTENT = "line N must say the same in every language"


def languages_of(sources: Sequence[OpenSource]) -> list[str | None]:
    """Each source's language, named after its `parallel` file. Sources may share a file."""
    files = [source.parallel for source in sources]
    names = _names([file for file in files if file])
    return [names[file.files[0].path] if file else None for file in files]


def parallel_texts(sources: Sequence[OpenSource]) -> dict[str, list[str]]:
    """The lines of the sources' `parallel` files, by language. Empty if they have none."""
    return _aligned([source.parallel for source in sources if source.parallel])


def read_parallel(paths: Sequence[Path]) -> dict[str, list[str]]:
    """The text behind a command's `--parallel` option. Each match of a glob is a language."""
    with outside_recipe("corpus"):
        matches = open_corpus([Source(files=[str(path)]) for path in paths], Path())
        return _aligned(
            [LocalSource(m.source, file.name, m.key, [file]) for m in matches for file in m.files]
        )


def _names(files: Sequence[OpenSource]) -> dict[str, str]:
    """By path. Labels that collide, as those of /a/en/dev.txt and /a/hi/dev.txt, gain a folder."""
    labels = {file.files[0].path: file.label for file in reversed(files)}
    names, depth = dict(labels), 1
    while repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        depth += 1
        names |= {
            path: "/".join(Path(path).parts[-depth:]) for path in names if names[path] in repeated
        }
    return names


def _aligned(files: Sequence[OpenSource]) -> dict[str, list[str]]:
    if not files:
        return {}
    names = _names(files)
    by_name = {names[file.files[0].path]: file for file in files}
    texts = {name: _read_lines(file) for name, file in by_name.items()}
    if len(texts) < 2:
        message = f"`{files[0].label}` is the only parallel text, so there is nothing to compare"
        raise TokbuildError.of(message, "give one for each of two or more languages", files[0].key)
    usual, _ = Counter(map(len, texts.values())).most_common(1)[0]
    example = next(name for name, lines in texts.items() if len(lines) == usual)
    refuse(
        Diagnostic(
            f"`{name}` has {counted(len(lines), 'line')}, but `{example}` has {usual:,}",
            _SAME_CONTENT,
            by_name[name].key,
        )
        for name, lines in texts.items()
        if len(lines) != usual
    )
    # A line that one language lacks would count against all the others.
    rows = [row for row in zip(*texts.values(), strict=True) if all(map(str.strip, row))]
    if not rows:
        raise TokbuildError.of("no line has text in every language", _SAME_CONTENT, files[0].key)
    return dict(zip(texts, map(list, zip(*rows, strict=True)), strict=True))


def _read_lines(opened: OpenSource) -> list[str]:
    """Empty lines keep their places, unless they end the file."""
    with opened.reading():
        file, *others = opened.files
        if others:
            message = f"`{opened.label}` is {len(opened.files)} files"
            raise TokbuildError.of(message, "`parallel` takes one file, in this source's language")
        if (form := format_of(file, opened.source)) != PLAIN_TEXT:
            message = f"`{file.name}` is {form}, and parallel text is plain text"
            raise TokbuildError.of(message, "save each language as a file with a sentence a line")
        with open_text(file, opened.source) as stream:
            data = stream.read(MAX_PARALLEL_BYTES + 1)
        if len(data) > MAX_PARALLEL_BYTES:
            message = f"`{file.name}` is larger than the limit of {MAX_PARALLEL_BYTES >> 20} MB"
            raise TokbuildError.of(message, "a few hundred parallel sentences are enough")
        lines = re.split("\r\n|\r|\n", data.decode())
    while lines and not lines[-1].strip():
        lines.pop()
    return lines
