import json
import sys
from pathlib import Path

import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from tokbuild.lexicon.to_split import read_words

LEXERS = r"""
import re
WORD = re.compile(r"GalNAc|Gal|Man|\d+|.")
def lex(text): return WORD.findall(text)
def spans(text): return ((m[0], m.span()) for m in WORD.finditer(text))
def chatty(text): print("lexing"); return lex(text)
def spaceless(text): return [word for word in lex(text) if word != " "]
def strict(text): return [word for word in lex(text) if word != "?"]
def letters(text): return re.findall("[A-Za-z]+", text)
def brittle(text): return {}["?"] if "?" in text else lex(text)
def quits(text): raise SystemExit(0)
def whole(text): return text
def numbers(text): return [1]
"""
LINES = [f"Gal{number} Man-GalNAc" for number in range(200)]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("sugars.py").write_text(LEXERS)
    Path("corpus.txt").write_text("\n".join(LINES))
    Path("odd.txt").write_text("\n".join([*LINES[:3], "", "Gal?Man", " ", *LINES[3:]]))
    yield
    sys.modules.pop("sugars", None)


def save_tokenizer(regex):
    tokenizer = Tokenizer(
        models.BPE({c: i for i, c in enumerate(pre_tokenizers.ByteLevel.alphabet())}, [])
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(regex), "isolated"),
            pre_tokenizers.ByteLevel(False, False, False),
        ]
    )
    tokenizer.save("tokenizer.json")


@pytest.mark.parametrize("function", ["sugars:lex", "sugars.py:spans", "sugars:chatty"])
def test_the_words_are_collected_and_agree_on_held_out_lines(cli, function):
    result = cli("lexicon", function, "corpus.txt", "--pattern", r"\d+", "--out", "w.txt", "--json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["agreement"] == {
        "lines": 20,
        "agreeing": 20,
        "first_differences": [],
    }
    assert read_words(Path("w.txt")) == [" ", "-", "Gal", "GalNAc", "Man"]


def test_held_out_lines_lend_no_words_to_their_own_test(cli):
    result = cli("lexicon", "sugars:lex", "corpus.txt", "--out", "w.txt")
    assert "on 2 of 20 held-out lines (10.00%)" in result.stdout  # 9 and 99 stay unmatched
    assert 'corpus.txt:20:4\n  lexer      "Gal" "19" " "' in result.stdout
    assert "19" in read_words(Path("w.txt"))


def test_the_printed_recipe_builds_a_tokenizer_that_agrees(cli):
    found = cli("lexicon", "sugars:spaceless", "corpus.txt", "--pattern", r"\d+", "--out", "w.txt")
    assert "drops white space on 200 of 200 lines" in found.stderr
    Path("sugars.yaml").write_text(
        found.stdout[found.stdout.index("pre_tokenizer:") :]
        + "model: {type: WordLevel, vocab: [<unk>, Gal]}\nspecial_tokens: {unk: <unk>}\n"
    )
    checked = cli("lexicon", "sugars:spaceless", "corpus.txt", "--against", "sugars.yaml")
    assert (checked.exit_code, checked.stdout) == (
        0,
        "The same split on 200 of 200 lines (100.00%)\n",
    )


@pytest.mark.parametrize(("number", "status", "agreeing"), [(r"\d+", 0, 200), (r"\d{1,2}", 1, 100)])
def test_a_tokenizer_that_cuts_elsewhere_is_a_fault(cli, number, status, agreeing):
    save_tokenizer(f"GalNAc|Gal|Man|{number}|.")
    result = cli("lexicon", "sugars:lex", "corpus.txt", "--against", "tokenizer.json", "--json")
    assert result.exit_code == status
    assert json.loads(result.stdout)["agreement"]["agreeing"] == agreeing


def test_a_stray_character_is_reported_with_its_line(cli):
    result = cli("lexicon", "sugars:strict", "odd.txt")
    assert result.exit_code == 0
    assert 'on 1 of 201 lines, first at "?Man"\n  --> odd.txt:5:4' in result.stderr


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("sugars:brittle", "KeyError: '?'\n  --> odd.txt:5"),
        ("sugars:letters", "drops or changes text on 201 of 201 lines"),
        ("sugars:quits", "SystemExit"),
        ("sugars:whole", "returned str, not a list"),
        ("sugars:numbers", "of type int"),
        ("sugars:lexx", "did you mean `lex`?"),
        ("sugars:WORD", "not a function"),
        ("absent:lex", "cannot import `absent`"),
        ("absent.py:lex", "no file `absent.py`"),
    ],
)
def test_a_faulty_lexer_is_named_and_nothing_is_written(cli, function, message):
    result = cli("lexicon", function, "odd.txt", "--out", "w.txt")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not Path("w.txt").exists()


def test_the_corpus_is_never_overwritten(cli):
    assert cli("lexicon", "sugars:lex", "corpus.txt", "--out", "./corpus.txt").exit_code == 1
    assert Path("corpus.txt").read_text().splitlines() == LINES


@pytest.mark.parametrize(
    "words",
    [
        ["lex"],
        ["sugars:lex", "--against", "x", "--out", "y"],
        ["sugars:lex", "--max-bytes", "big"],
        ["sugars:lex", "--max-bytes", "0"],
    ],
)
def test_wrong_usage_exits_2(cli, words):
    assert cli("lexicon", words[0], "corpus.txt", *words[1:]).exit_code == 2
