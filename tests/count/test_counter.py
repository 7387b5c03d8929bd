"""Counts must be those of the words that the library hands to its model."""

import base64
import collections
import json
import random
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer

from tokbuild import progress
from tokbuild.corpus.block import Block
from tokbuild.count import counter
from tokbuild.count.counter import WordCounter, WordSum
from tokbuild.count.pipeline import chunks, compile, matcher
from tokbuild.count.pipeline.library import Library
from tokbuild.count.pipeline.stages import Cut
from tokbuild.diagnostics import TokbuildError
from tokbuild.lexicon.to_split import Lexicon, compile_lexicon
from tokbuild.regex import dfa
from tokbuild.schema.presets import PRESETS
from tokbuild.schema.tokenizer_file import TokenizerFile

words = str.split


def charsmap(rules):
    """A SentencePiece table: a double array with a block of 256 units for each node."""
    units, strings = [0] * 256, b""

    def place(position, keys):
        nonlocal strings
        base = len(units)
        units.extend([0] * 256)
        units[position] |= (position ^ base) << 10
        if b"" in keys:
            units[position] |= 1 << 8
            units[base] = 1 << 31 | len(strings)
            strings += keys[b""].encode() + b"\0"
        for byte in sorted({key[0] for key in keys if key}):
            units[base ^ byte] = byte
            place(base ^ byte, {k[1:]: v for k, v in keys.items() if k[:1] == bytes([byte])})

    place(0, {key.encode(): value for key, value in rules.items()})
    table = struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + strings
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(table).decode()}


def split(regex, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def replace(content, **pattern):
    return {"type": "Replace", "pattern": pattern, "content": content}


def pipeline_of(normalizers=(), pre_tokenizers=(), tokens=()):
    return TokenizerFile.model_validate(
        {
            "normalizer": {"type": "Sequence", "normalizers": list(normalizers)},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": list(pre_tokenizers)},
            "added_tokens": [{"id": index, **token} for index, token in enumerate(tokens)],
            "model": {"type": "BPE"},
        }
    )


def library_words(pipeline, documents):
    """Encode with a model of single bytes, and put the words together again by their ids."""
    vocab = {f"<0x{byte:02X}>": byte for byte in range(256)}
    model = {"type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": True}
    tokenizer = Tokenizer.from_str(json.dumps({**pipeline.pipeline(), "model": model}))
    counts = collections.Counter()
    for document in documents:
        is_split = isinstance(document, list)
        encoding = tokenizer.encode(document, is_pretokenized=is_split)
        found = collections.defaultdict(bytearray)
        for word, token in zip(encoding.word_ids, encoding.ids, strict=True):
            if token < 256:
                found[word].append(token)
        counts.update(word.decode() for word in found.values())
    return counts


def count(pipeline, *blocks):
    words = WordSum()
    counters = [WordCounter(pipeline, words), WordCounter(pipeline, words)]
    for index, block in enumerate(blocks):
        counters[index % 2].add(block)
    for one in counters:
        one.flush()
    return words.finish(counters[0].plan.byte_level)


def assert_exact(pipeline, documents):
    # Safe points are learned from the first block and used in the next.
    lines = "\n".join(documents).encode()
    found = count(pipeline, *[Block.of(documents), Block.of_lines(lines)] * 2)
    expected = library_words(pipeline, documents + [x.decode() for x in lines.splitlines()])
    assert found.to_dict() == {word: 2 * times for word, times in expected.items()}


FRAGMENTS = [
    *"aabbeAs12    \n\t\r.,'-_<>▁\x00\x01",
    *"éΣσİßſ½²ﬁ¨´字が한😀\u00a0\u3000\u2003\u0085\ufffd\u0600",
    *"\u0301\u0323\u3099\u200d\u200b\u1100\u1161\u11a8\uff9eक\u094d\u093f\u09c7\u09be",
    *["'s", "'LL", "  ", "\r\n", "<s>", "<S>", " <s> ", "ab", "a b", "1234", "ab" * 13],
]
DOCUMENTS = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join), max_size=8)

RULES = {"½": "1⁄2", "\u00a0": " ", "\n": " ", "\x01": "", "e\u0301": "é", "¨": " \u0308"}
NORMALIZERS = [
    *({"type": name} for name in words("NFC NFD NFKC NFKD Lowercase StripAccents Nmt Prepend")),
    *({"type": "Strip", "strip_left": a, "strip_right": not a} for a in (True, False)),
    {"type": "Strip"},
    {"type": "BertNormalizer"},
    {"type": "BertNormalizer", "strip_accents": None},
    {"type": "BertNormalizer", "strip_accents": True, "clean_text": False, "lowercase": False},
    charsmap(RULES),
    charsmap({**RULES, " \u0301": "´", "\u0600": "x"}),
    replace("▁", String=" "),
    replace("▁", Regex=" {2,}"),
    replace(" ", Regex=r"\s+"),
    replace("", String="a"),
    replace("b a", String="ab"),
    replace("_", Regex=r"(\w)\1"),
    replace(",", Regex=r"\d(?=\d\d)"),
    replace("ς", Regex=r"(?<=\p{L})Σ(?!\p{L})"),
]
BEHAVIORS = st.sampled_from(
    ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
)
PATTERNS = [*PRESETS.values(), r"\s", " ", r"\s+", r"\w+", r" ?\p{L}+", r"\S+\s*", r"^\s*a|b$"]
RIGHT_TO_LEFT = r"\d{1,3}(?=(?:\d{3})*\b)"
PATTERNS += [RIGHT_TO_LEFT, r"(?=(\d{3})+(?!\d))", r"(\w)\1"]
SPLITTERS = st.one_of(
    st.builds(split, st.sampled_from(PATTERNS), BEHAVIORS, st.booleans()),
    st.builds(lambda behavior: {"type": "Punctuation", "behavior": behavior}, BEHAVIORS),
    st.sampled_from(
        [
            *({"type": name} for name in ("Whitespace", "WhitespaceSplit", "BertPreTokenizer")),
            *({"type": "Digits", "individual_digits": each} for each in (True, False)),
            *({"type": "CharDelimiterSplit", "delimiter": char} for char in " ▁a"),
            {"type": "FixedLength", "length": 3},
            {"type": "UnicodeScripts"},
        ]
    ),
    st.fixed_dictionaries(
        {
            "type": st.just("Metaspace"),
            "prepend_scheme": st.sampled_from(["first", "always", "never"]),
            "split": st.sampled_from([True, False]),
        }
    ),
    st.fixed_dictionaries(
        {
            "type": st.just("ByteLevel"),
            "add_prefix_space": st.booleans(),
            "use_regex": st.booleans(),
        }
    ),
)
TOKENS = st.lists(
    st.fixed_dictionaries(
        {
            "content": st.sampled_from(["<s>", "<s", "1", "e b", ". ", "字"]),
            **dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], st.booleans()),
        }
    ),
    max_size=3,
    unique_by=lambda token: token["content"],
)


def is_countable(steps):
    """Nothing that is not a byte's stand-in may be written after ByteLevel."""
    kinds = [step["type"] for step in steps if step["type"] in ("ByteLevel", "Metaspace")]
    return "ByteLevel" not in kinds or kinds[-1] == "ByteLevel"


@given(
    st.lists(st.sampled_from(NORMALIZERS), max_size=3),
    st.lists(SPLITTERS, max_size=3).filter(is_countable),
    TOKENS,
    DOCUMENTS,
)
def test_any_pipeline_counts_as_the_library_splits(normalizers, splitters, tokens, documents):
    assert_exact(pipeline_of(normalizers, splitters, tokens), documents)


def compiles(regex):
    try:
        return bool(Regex(regex))
    except Exception:
        return False


ATOMS = st.sampled_from(
    words(
        r"a b s \x20 1 ab ' \n . \s \S \w \W \d \p{L} \P{Lu} [ab] [^a\s] []a] \x{e9}"
        r" \u5b57 \. { ^ $ \A \z \b \B (?!\S) (?=a) (?<=\s) (?<![ab]) (?=ab) (?i) (?m)"
        r" (?=[ab]) [a-e1] [[:alpha:]&&[^b]] \G (?<=ab) (?!\d\d)"
    )
)
REGEXES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.lists(inner, min_size=2, max_size=4).map("|".join),
        st.builds(
            "({}{})".format,
            st.sampled_from(["", "?:", "?i:", "?m:", "?<n>", "?>", "?=", "?!"]),
            inner,
        ),
        st.builds(str.__add__, inner, st.sampled_from(words("? * + + ?? *? +? ?+ *+ ++"))),
        st.builds(str.__add__, inner, st.sampled_from(words("{2} {1,2} {,2} {2,} {1,2}?"))),
    ),
    max_leaves=8,
).filter(compiles)


@given(REGEXES, BEHAVIORS, st.booleans(), DOCUMENTS)
def test_any_regex_splits_as_the_library_does(regex, behavior, invert, documents):
    steps = [split(regex, behavior, invert), {"type": "Metaspace", "prepend_scheme": "never"}]
    assert_exact(pipeline_of([], steps), documents)


@pytest.mark.parametrize("regex", [" ", "▁", "▁+", "ab|aab?c", "é|è", "<s>|</s>", r"a(?!b)", "a$"])
@pytest.mark.parametrize("behavior", ["Isolated", "Removed", "MergedWithNext"])
def test_rare_matches_are_found_at_any_distance(regex, behavior):
    near_misses = " ▁─aabcéêè</s><s"
    documents = [f"{'x' * gap}{near_misses}{'─' * gap}a" for gap in range(2 * chunks.WINDOW + 2)]
    assert_exact(pipeline_of([], [split(regex, behavior)]), [*documents, "x" * 200])


def prose(lines, seed=0):
    generator = random.Random(seed)
    return ["".join(generator.choices(FRAGMENTS, k=60)) for _ in range(lines)]


BYTES = {"type": "ByteLevel"}
ONLY_BYTES = {"type": "ByteLevel", "use_regex": False}
KNOWN = {
    **{name: ([], [split(regex), ONLY_BYTES]) for name, regex in PRESETS.items()},
    "byte level": ([{"type": "NFC"}], [{**BYTES, "add_prefix_space": True}]),
    "falcon": ([], [{"type": "Punctuation"}, BYTES, {"type": "Digits"}, split(r"\d\d\d")]),
    "byte normalizer": ([{"type": "NFD"}, {"type": "ByteLevel"}], [split("Ġ", "MergedWithNext")]),
    "bert": ([{"type": "BertNormalizer", "strip_accents": None}], [{"type": "BertPreTokenizer"}]),
    "t5": (
        [charsmap(RULES), {"type": "Strip", "strip_left": False}, replace("▁", Regex=" {2,}")],
        [{"type": "Metaspace", "prepend_scheme": "always"}],
    ),
    "first": ([{"type": "NFKC"}, {"type": "Strip"}], [{"type": "Digits"}, {"type": "Metaspace"}]),
    "prepend": ([{"type": "Prepend"}, replace("▁", String=" ")], [split("▁", "MergedWithNext")]),
    "digits from the right": ([], [split(RIGHT_TO_LEFT), split(PRESETS["o200k"]), ONLY_BYTES]),
    "empty matches": ([], [split(r"\p{N}+"), split(r"(?=(\d{3})+(?!\d))"), BYTES]),
    "search start": (
        [],
        [
            split(r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}"),
            split(r"\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z)"),
            split(r"\A\p{Nd}{3}|\G\p{Nd}{3}"),
            BYTES,
        ],
    ),
    "scripts": ([], [{"type": "WhitespaceSplit"}, {"type": "UnicodeScripts"}]),
    "possessive": ([], [split(r"'(?i:[sdmt]|ll)|[^\r\n\p{L}]?+\p{L}++|\s++$|\s+(?!\S)|\s")]),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_pipelines_are_exact_and_cut_between_words(name):
    pipeline = pipeline_of(*KNOWN[name], [{"content": "<s>", "lstrip": True}])
    assert_exact(pipeline, prose(100))
    compiled = compile.CompiledPipeline(pipeline)
    assert compiled.is_safe("α", " ") == (name not in ("exaone", "superbpe"))  # which span words
    assert not any(isinstance(stage, Library) for stage in compiled.stages)


@pytest.mark.parametrize("name", ["gpt4", "first", "falcon", "digits from the right"])
def test_counts_do_not_depend_on_the_size_of_any_buffer(name, monkeypatch):
    monkeypatch.setattr(counter, "CHUNKS_AT_ONCE", chunks.WINDOW + 2)
    monkeypatch.setattr(counter, "MAX_CHUNKS", 200)
    monkeypatch.setattr(matcher, "SPANS_AT_ONCE", 5)
    monkeypatch.setattr(compile, "_BYTES_AT_ONCE", 500)
    monkeypatch.setattr(dfa, "MAX_CELLS", 600)
    assert_exact(pipeline_of(*KNOWN[name], [{"content": "<s>"}]), prose(25))


@pytest.mark.parametrize("patterns", [[], [r"\d+", r"[一-丏]+"]])
def test_a_word_list_with_hundreds_of_different_characters(patterns):
    generator = random.Random(0)
    letters = [chr(0x4E00 + index) for index in range(2 * dfa.MAX_LITERAL_COLUMNS)]
    listed = ["".join(generator.choices(letters, k=generator.randint(1, 3))) for _ in range(2000)]
    lexicon = compile_lexicon(Lexicon(words=listed, patterns=patterns), Path())
    pipeline = pipeline_of([], [lexicon.model_dump()])
    assert [type(stage) for stage in compile.CompiledPipeline(pipeline).stages] == [Cut]
    parts = [*listed, *letters, *"12 " * 100]
    assert_exact(pipeline, ["".join(generator.choices(parts, k=30)) for _ in range(200)])


def test_threads_share_what_they_learn_about_a_pipeline():
    pipeline, documents = pipeline_of(*KNOWN["t5"]), prose(200)
    words = WordSum(8)
    counters = [WordCounter(pipeline, words) for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda one: [one.add(Block.of(documents)), one.flush()], counters))
    assert words.finish(False).to_dict() == library_words(pipeline, documents * 8)


def chunk_memory(one):
    return sum(table.nbytes for table in one._chunks)


def test_a_long_line_is_cut_from_its_start():
    one = WordCounter(pipeline_of([], [BYTES]), words := WordSum())
    one.add(Block.of_lines(b"to be or not " * 200_000))
    assert chunk_memory(one) < 300_000  # of 2.6 MB
    one.flush()
    assert words.finish(True).to_dict()["Ġbe"] == 200_000


def test_a_step_that_no_kernel_runs_goes_to_the_library_alone_and_says_so():
    steps = [split(r" ?\S+"), split(r"(\w)\1+"), ONLY_BYTES]
    pipeline, listener, said = pipeline_of([], steps), progress.Listener(), []
    listener.say = said.append
    with progress.listening(listener):
        compiled = compile.CompiledPipeline(pipeline)
    assert [type(stage) for stage in compiled.stages] == [Cut, Library]
    assert compiled.is_safe("a", " ")
    assert len(said) == 1 and "The step Split has `\\1`" in said[0]
    assert_exact(pipeline, prose(50))


def test_scripts_are_told_apart_on_every_page_as_the_library_does():
    generator = random.Random(0)
    codes = [code for code in range(0, 0x12000, 29) if not 0xD800 <= code < 0xE000]
    documents = [
        "".join(f"{chr(code)} {chr(code + 1)}" for code in codes[n : n + 9])
        for n in range(0, len(codes), 9)
    ]
    documents += ["".join(map(chr, generator.choices(codes, k=9))) for _ in range(50)]
    assert_exact(pipeline_of([], [{"type": "UnicodeScripts"}]), documents)


def test_pre_split_words_are_counted_as_they_are_encoded():
    pipeline = pipeline_of([], [{"type": "Metaspace"}])
    sentences = [["猫", "が", " cat", ""], ["猫", "が"]]
    found = count(pipeline, Block.of_words(sentences)).to_dict()
    assert found == library_words(pipeline, sentences) == {"▁猫": 2, "▁が": 2, "▁cat": 1}


@given(st.lists(st.text("ab, é\r\n", max_size=80), max_size=5))
def test_the_size_of_the_text_leaves_out_only_the_ends_of_raw_lines(texts):
    one, text = WordCounter(pipeline_of([], [BYTES]), WordSum()), "".join(texts).encode()
    one.add(Block.of(texts))
    one.add(Block.of_lines(text))
    one.flush()
    assert one.text_bytes == len(text) + len(text.translate(None, b"\r\n"))


def test_no_text_gives_no_words():
    found = count(pipeline_of([], [BYTES]), Block.of([]), Block.of([""]), Block.of_lines(b"\r\n"))
    assert found.to_dict() == {}


def test_memory_follows_distinct_words_where_no_point_is_safe(monkeypatch):
    monkeypatch.setattr(counter, "MAX_CHUNK_BYTES", 1 << 16)
    generator, words = random.Random(0), WordSum()
    kmers = WordCounter(pipeline_of([], [{"type": "FixedLength"}]), words)
    sizes = []
    for _ in range(100):
        kmers.add(Block.of(["".join(generator.choices("ACGT", k=1000)) for _ in range(20)]))
        sizes.append(chunk_memory(kmers) + words.nbytes)
    assert max(sizes) == max(sizes[:10])
    kmers.flush()
    assert words.finish(False).counts.sum() == 400_000


@pytest.mark.parametrize(
    "regex", [r"(a+)+b", r"(?:a|aa)+b", r"(a+)+\1b", r"a*b", r"(?:a|aa)+(?=bc)"]
)
def test_endless_backtracking_is_an_error(regex):
    text = "a" * (40_000 if regex == "a*b" else 60) + " b"
    with pytest.raises(TokbuildError, match="rewrite it"):
        count(pipeline_of([], [split(regex)]), Block.of([text]))


ODD_BYTES = b"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"


def test_invalid_utf8_is_refused_wherever_it_lies():
    generator, lines = random.Random(0), WordCounter(pipeline_of(), WordSum())
    for _ in range(4000):
        odd = bytes(generator.choices(ODD_BYTES, k=1) + generator.choices(ODD_BYTES[:7], k=3))
        text = b"a" * generator.randint(58, 65) + odd[: generator.randint(1, 4)]
        text += generator.choice([b"", b"b" * 70, "é".encode()])
        if "\ufffd" in text.decode(errors="replace"):
            with pytest.raises(UnicodeDecodeError):
                lines.add(Block.of_lines(text))
        else:
            assert counter.is_utf8(Block.of_lines(text).array(), len(text))
    with pytest.raises(UnicodeDecodeError):
        lines.add(Block.of_bytes([b"a\xce", b"\xb1"]))
