import pytest

from tokbuild import TokbuildError
from tokbuild.formats.read.file_faults import model_faults
from tokbuild.formats.read.vocab_files import read_merges, read_vocab
from tokbuild.schema.models import BPE


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        "[UNK]\nA\nAB\n",
        "\ufeff[UNK]\r\nA \r\nAB\r\n\r\n",
        "A\t1\n[UNK]\t0\nAB\t2",
        "[UNK],0\nA,1\nAB,2",
        '{"[UNK]": 0, "AB": 2, "A": 1}',
        '[\n"[UNK]",\n"A", "AB"]',
    ],
)
def test_every_form_of_a_vocabulary_gives_the_same_ids(saved, text):
    vocabulary = read_vocab(saved(text))
    assert (vocabulary.ids, vocabulary.scores) == ({"[UNK]": 0, "A": 1, "AB": 2}, None)


@pytest.mark.parametrize("text", ["<unk>\t0\n▁a\t-1.5\n", '[["<unk>", 0], ["▁a", -1.5]]'])
def test_scores_are_read(saved, text):
    assert read_vocab(saved(text)).scores == [0, -1.5]


def test_tokens_that_look_like_syntax_stay_tokens(saved):
    tokens = ["{", '"', "#", "12", "1,2", "\u2028", "\x85"]
    assert list(read_vocab(saved("\n".join(tokens))).ids) == tokens


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("A\n\nB", 2, "empty"),
        ("A\nB\nA", 3, "twice, on lines 1 and 3"),
        ("token\tid\nA\t0\nB\t1", 1, "lacks the number"),
        ('{"A": 0,\n"B": 1,\n"A": 2}', 3, "twice"),
        ('{"A": 0,\n"B": "1"}', 2, "whole number"),
        ('{"A": 0,\n"B": 1,\n}', 3, "trailing comma"),
        ("A\t0\nB\t1\nC\t-1,5", 3, "lacks the number"),
        ('["A",\n3]', 2, "an entry is a token"),
    ],
)
def test_a_doubtful_vocabulary_is_refused_at_its_line(saved, text, line, reason):
    with pytest.raises(TokbuildError, match=reason) as raised:
        read_vocab(saved(text))
    assert raised.value.diagnostics[0].location.line == line


@pytest.mark.parametrize(
    "text",
    [
        "#version: 0.2\nA B\n# #\n",
        "A\tB\r\n\r\n#  # \r\n",
        '["A B", "# #"]',
        '[["A","B"],["#","#"]]',
    ],
)
def test_every_form_of_merges_gives_the_same_pairs(saved, text):
    assert read_merges(saved(text)).pairs == [("A", "B"), ("#", "#")]


def test_faults_point_into_the_files(saved):
    vocab = read_vocab(saved('{"A": 0,\n"B": 0,\n"AB": 2}', "vocab.json"))
    merges = read_merges(saved("#version: 0.2\nA B\n\nB A\nA C\nA B\n", "merges.txt"))
    found = model_faults(BPE(vocab=vocab.ids, merges=merges.pairs), vocab, merges)
    places = [(fault.location.path.split("/")[-1], fault.location.line) for fault in found]
    assert places == [("vocab.json", 2), ("vocab.json", 3), *(("merges.txt", n) for n in (4, 5, 2))]
