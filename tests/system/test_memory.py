import psutil

from tests.projects import BYTE_LEVEL


def test_a_vocabulary_too_large_to_test_is_refused_before_any_training(project, monkeypatch):
    monkeypatch.setenv("TOKBUILD_MEMORY", str(psutil.Process().memory_info().rss + 400_000_000))
    refusal = project.refusal(BYTE_LEVEL + "trainer: {vocab_size: 250000}")
    assert "writing and testing 250,000 tokens needs 800 MB more memory" in refusal
    assert project.build(BYTE_LEVEL + "trainer: {vocab_size: 250000, allow_smaller: true}")
