import pytest

from tests.projects import BYTE_LEVEL

PAIR = "corpus: [{files: text.txt, parallel: two.txt}, {files: text.txt, parallel: %s}]\n"
SHARES = "corpus: [{files: text.txt, share: %s}, {files: text.txt, share: %s}%s]\n"


@pytest.mark.parametrize(
    ("body", "message", "key"),
    [
        ("balance: true", "`balance` needs parallel text", ("balance",)),
        ("balance: {}", "`balance` needs parallel text", ("balance",)),
        ("balance: {max_cost_ratio: 0.5}", "not valid", ("balance", "max_cost_ratio")),
        ("balance: {max_ratio: 2}", "unknown key", ("balance", "max_ratio")),
        ("expect: {max_cost_ratio: 1.1}", "no parallel text", ("expect", "max_cost_ratio")),
        (PAIR % "three.txt", "`three.txt` has 3 lines", ("corpus", 1, "parallel")),
        (PAIR % "two.txt", "the only parallel text", ("corpus", 0, "parallel")),
        (PAIR % "none.txt", "does not exist", ("corpus", 1, "parallel")),
        (PAIR % "'t*o*.txt'", "is 2 files", ("corpus", 1, "parallel")),
        (SHARES % (0.5, 0.2, ""), "they add up to 0.7", ("corpus", 1, "share")),
        (SHARES % (0.7, 0.3, ", text.txt"), "leaves nothing", ("corpus", 1, "share")),
        ("corpus: {files: text.txt, share: 0.5, weight: 2}", "not valid", ("corpus",)),
    ],
)
def test_check_refuses_a_mixture_that_does_not_add_up(project, body, message, key):
    for name, text in (("two", "a\nb\n"), ("too", "a\nb\n"), ("three", "a\nb\nc\n")):
        (project.folder / f"{name}.txt").write_text(text)
    (fault,) = project.faults(BYTE_LEVEL + body)
    assert message in fault.message
    assert fault.key[: len(key)] == key
    assert fault.location.line == 3
