"""The text behind a command's `--corpus` option."""

from pathlib import Path

from tokbuild.corpus.document import text_of
from tokbuild.corpus.opening import open_corpus
from tokbuild.corpus.source import Source
from tokbuild.diagnostics import TokbuildError, outside_recipe


def sample_file(path: str | Path, max_bytes: int) -> list[str]:
    """Documents from all over a file, folder or glob in any format. Words are joined up again."""
    with outside_recipe("corpus"):
        (source,) = open_corpus([Source(files=[str(path)])], Path())
        documents = source.sample(max_bytes)
    if not documents:
        raise TokbuildError.of(f"`{path}` holds no text", "name a file that does")
    return list(map(text_of, documents))
