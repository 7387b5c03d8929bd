from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

from tokbuild.lexicon.atom_runs import longest_run
from tokbuild.lexicon.longest_match import Patterns
from tokbuild.lexicon.trie import longest_match

texts = st.text("abc", max_size=12)
patterns = st.lists(st.sampled_from(["a+", "ab*c", "c[ab]{2}", "(bc)+a", "b"]), max_size=2)


def split(regex, text):
    pieces = pre_tokenizers.Split(Regex(regex), "isolated").pre_tokenize_str(text)
    return [piece for piece, _ in pieces]


@given(st.lists(st.text("abc", min_size=2, max_size=4)), patterns, st.lists(texts), texts)
@example(["abc"], [], ["ab"], "abcab")  # the longer atom starts before the token's last one
def test_the_regex_takes_the_longest_run_of_whole_atoms(words, sources, tokens, text):
    words, compiled = [*words, *"abc"], Patterns(sources)
    lexer, merges = longest_match(words, compiled), []
    for token in [*tokens, text[:3], text[2:7]]:
        atoms = split(lexer, token)
        merges += [("".join(atoms[:n]), atoms[n]) for n in range(1, len(atoms))]
    known, atoms, expected = {left + right for left, right in merges}, split(lexer, text), []
    while atoms:
        size = max(n for n in range(1, len(atoms) + 1) if n == 1 or "".join(atoms[:n]) in known)
        expected.append("".join(atoms[:size]))
        del atoms[:size]
    regex = "|".join(filter(None, [longest_run(merges, words, compiled), lexer]))
    assert split(regex, text) == expected


def test_the_nesting_is_bounded_however_long_the_tokens():
    regex = longest_run([("a" * n, "a") for n in range(1, 200)], ["a", "ab"], Patterns([]))
    depths = [regex.count("(", 0, end) - regex.count(")", 0, end) for end in range(400)]
    assert max(depths) < 40
    assert split(regex + "|ab?", "a" * 150 + "b") == ["a" * 149, "ab"]
