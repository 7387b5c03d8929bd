import pytest

from tests.review.samples import saved


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out/mine"


@pytest.fixture
def export(cli, tmp_path, out):
    """Export a library tokenizer, or a definition with its wrapper, to `out`."""

    def run(tokenizer, format, *options):
        if hasattr(tokenizer, "write"):
            (source := tmp_path / "source").mkdir(exist_ok=True)
            tokenizer.write(source)
        else:
            source = saved(tokenizer, tmp_path / "source.json")
        return cli("export", source, "--format", format, "--out", out, *options)

    return run
