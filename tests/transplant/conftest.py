import pytest

from tests.transplant.tiny import save


@pytest.fixture
def folders(tmp_path):
    """Save a model with its tokenizer, and a new tokenizer: gives the command's arguments."""

    def saved(model, old, new):
        folder = save(tmp_path / "model", model, old)
        return "adapt", folder, save(tmp_path / "new", new), "--out", tmp_path / "out"

    return saved
