import pytest

from tests.corpus.samples import documents_of
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import open_corpus


@pytest.fixture
def opened(tmp_path):
    """`opened({"a.txt": b"..."}, sample_by="line")` writes the files and opens them as a source."""

    def open_source(contents=(), **options):
        for name, content in dict(contents).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if "dataset" not in options:
            options.setdefault("files", list(contents))
        return open_corpus([Source(**options)], tmp_path)[0]

    return open_source


@pytest.fixture
def read(opened):
    """As `opened`, but gives the documents that would be counted."""

    return lambda contents=(), **options: documents_of(opened(contents, **options))
