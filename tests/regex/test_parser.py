import pytest
from tokenizers import Regex, normalizers, pre_tokenizers

from tokbuild.regex.character_classes import combines
from tokbuild.regex.parser import CharClass, Choice, Literal, Repeat, Unsupported, listed, parse
from tokbuild.schema.presets import PRESETS


def test_a_pattern_becomes_a_tree():
    assert parse(r"a|\d+") == Choice((Literal("a"), Repeat(CharClass(r"\d"), 1)))
    assert parse(r"[]a[^b]]{,2}?") == Repeat(CharClass("[]a[^b]]"), 0, 2, greedy=False)


@pytest.mark.parametrize(
    "regex",
    [
        r"(a)\1",
        "(?>a)",
        "(?=ab)",
        "(?i:ss)",
        r"(?i)\w",
        "(?:a*)*",
        "a{1,3}+",
        r"\xe9",
        "(?x)a",
        "(a",
    ],
)
def test_what_is_not_regular_or_has_quirks_is_refused(regex):
    with pytest.raises(Unsupported):
        parse(regex)


def test_only_plain_lists_of_characters_are_spelled_out():
    assert listed(CharClass(r"[a-c\x{3b1}\n]")) == [range(97, 100), range(945, 946), range(10, 11)]
    for source in ("[^a]", r"[\d]", "[a&&b]", "[a[b]]", "[a-]", "."):
        assert listed(CharClass(source)) is None


def test_the_multilingual_pattern_keeps_marks_and_joiners_in_the_word():
    words = ["हिन्दी", " می\u200cخواهم", " cafe\u0301", " ที่นี่", ",", " ", "123", "4"]
    splitter = pre_tokenizers.Split(Regex(PRESETS["multilingual"]), "isolated")
    assert [word for word, _ in splitter.pre_tokenize_str("".join(words))] == words


def test_whatever_the_library_composes_is_known_to_combine():
    text = "\n".join(chr(code) for code in range(0x80, 0x20000) if not 0xD800 <= code < 0xE000)
    decomposed = normalizers.NFD().normalize_str(text).split("\n")
    compose = normalizers.NFC().normalize_str
    later = {
        char for parts in decomposed if parts[1:] and compose(parts) != parts for char in parts[1:]
    }
    assert len(later) > 100
    assert all(map(combines, later))
