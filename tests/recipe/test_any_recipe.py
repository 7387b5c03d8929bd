"""Any recipe at all is either refused with a diagnostic, or builds a tokenizer that works."""

import os
import tempfile

from hypothesis import assume, event, given, settings
from hypothesis import strategies as st

import tokbuild
from tests.projects import TEXT, charsmap, round_trip
from tokbuild.builder import train
from tokbuild.recipe.job import Job
from tokbuild.schema.losses import losses
from tokbuild.schema.offsets import wrong_spans
from tokbuild.schema.sample_texts import awkward_texts
from tokbuild.verify.round_trip import RoundTrip

TOKENS = [
    "<s>",
    "</s>",
    "[UNK]",
    "<A:1>",
    "café",
    "«x»",
    "a b",
    "\n",
    "@",
    "中",
    "##x",
    "▁y",
    "Ġ",
    "",
]
REGEXES = [r"\w+", r"\s+", r"\d", r"[A-Z]", r" ?\p{L}+", r"a*", r"^", r"$", r"\b", r".", r"(?=b)"]
REGEXES += [r"(?<=\d)(?=\d)", r"(?<=e)", r"\z", r"^(?=\p{Greek})", r"l*(?=o)"]

TABLES = [charsmap("e", "ééé"), charsmap("h", ""), charsmap("1", " "), charsmap("e", "x")[:-8]]
ALPHABET = [*"helo wrd,▁12", "he", "lo", "##l", "o</w>", "Ġ", "<unk>"]

one_of, flags, pick = st.one_of, st.booleans(), lambda *values: st.sampled_from(values)


def some(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def step(name, required=None, **optional):
    return some({"type": st.just(name), **(required or {})}, **optional)


def rarely(strategy, otherwise=None):
    return st.integers(0, 5).flatmap(lambda roll: strategy if roll == 5 else st.just(otherwise))


def listing(steps, field):
    """A list of steps as it stands, or as a Sequence pasted from a file."""
    return steps | steps.map(lambda parts: {"type": "Sequence", field: parts})


pattern = some({"Regex": pick(*REGEXES)}) | some({"String": pick(" ", "a", "▁", "", "\n", "ab")})
behavior = pick("Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous")
replace = step("Replace", {"pattern": pattern, "content": pick("", " ", "▁", "_", "xy", "<s>")})
byte_level = step("ByteLevel", add_prefix_space=flags, use_regex=flags, trim_offsets=flags)
metaspace = step(
    "Metaspace",
    replacement=pick("▁", "_", " ", "a"),
    prepend_scheme=pick("always", "first", "never"),
    split=flags,
)
normalizer = one_of(
    pick("NFC", "NFD", "NFKC", "NFKD", "StripAccents", "Nmt", "ByteLevel"),
    step("Lowercase", final_sigma=flags),
    step("BertNormalizer", clean_text=flags, handle_chinese_chars=flags, lowercase=flags,
         strip_accents=st.none() | flags),
    step("Strip", strip_left=flags, strip_right=flags),
    step("Prepend", prepend=pick("▁", " ", "xy")),
    step("Precompiled", {"precompiled_charsmap": pick(*TABLES)}),
    replace,
)  # fmt: skip
splitter = one_of(
    pick("Whitespace", "WhitespaceSplit", "BertPreTokenizer", "UnicodeScripts"),
    step(
        "Split",
        {"pattern": pattern | some({"Preset": pick("multilingual", "gpt2", "gpt4", "o200k")})},
        behavior=behavior,
        invert=flags,
    ),
    step("Punctuation", behavior=behavior),
    step("Digits", individual_digits=flags),
    step("CharDelimiterSplit", {"delimiter": pick(" ", ",", "a")}),
    step("FixedLength", length=pick(0, 1, 3)),
    step("Lexicon", {"words": st.just(["hello", "a", " "])}, patterns=st.just([r"\d+"])),
)
speller = byte_level | metaspace
pre_tokenizer = one_of(
    st.lists(splitter | speller, max_size=3),
    st.tuples(st.lists(splitter, max_size=1), speller).map(lambda pair: [*pair[0], pair[1]]),
)
model = one_of(
    step("BPE", byte_fallback=flags, fuse_unk=flags),
    step("BPE", continuing_subword_prefix=pick("##", "@@", "", "#"),
         end_of_word_suffix=pick("</w>", "_", ""), ignore_merges=flags, dropout=pick(0.0, 0.5)),
    step("WordPiece", continuing_subword_prefix=pick("##", "@@", ""),
         max_input_chars_per_word=pick(0, 5, 100)),
    step("Unigram", byte_fallback=flags),
    step("WordLevel"),
)  # fmt: skip
vocab = st.lists(pick(*ALPHABET), min_size=1, unique=True)
scored = vocab.map(lambda pieces: [[piece, -1.0 - rank] for rank, piece in enumerate(pieces)])
ready_made = one_of(
    step("BPE", {"vocab": vocab}, byte_fallback=flags, end_of_word_suffix=pick("</w>", "")),
    step("BPE", {"vocab": st.just(["h", "e", "he"]), "merges": pick(["h e"], [], ["e h"])}),
    step("WordPiece", {"vocab": vocab}),
    step("WordLevel", {"vocab": vocab}),
    step("Unigram", {"vocab": scored}, byte_fallback=flags, unk_id=pick(0, 99)),
)
wrapper = some(
    model_max_length=pick(1, 512),
    padding_side=pick("left", "right"),
    truncation_side=pick("left", "right"),
    model_input_names=pick(["input_ids"], ["input_ids", "token_type_ids"], ["attention_mask"]),
)
decoder = one_of(
    pick("ByteLevel", "ByteFallback", "Fuse", "CTC", "BPEDecoder"),
    step("WordPiece", cleanup=flags),
    step("Strip", content=pick(" ", "h"), start=pick(0, 1), stop=pick(0, 1, 2)),
    metaspace,
    replace,
)
token = pick(*TOKENS) | some(
    {"content": pick(*TOKENS)}, single_word=flags, lstrip=flags, rstrip=flags, normalized=flags
)
post_processor = one_of(
    step("TemplateProcessing", {"single": pick("<s> $A", "$A <unk>:1", "<unk>", "$A $A")}),
    pick("BertProcessing", "RobertaProcessing"),
    byte_level,
)
trainer = some(
    {"vocab_size": pick(2000, 330, 90), "allow_smaller": st.just(True)},
    max_token_length=pick(1, 4),
)
trainer_extra = some(
    min_frequency=pick(2, 50),
    min_word_count=pick(2, 50),
    limit_alphabet=pick(1, 30),
    character_coverage=st.just(0.9),
    initial_alphabet=st.just([" ", "字"]),
)
truncation = some(
    {"max_length": pick(0, 3, 8, 64)},
    stride=pick(0, 2, 64),
    direction=pick("Left", "Right"),
    strategy=pick("LongestFirst", "OnlyFirst", "OnlySecond"),
)
padding = some(strategy=pick("BatchLongest", {"Fixed": 8}), pad_to_multiple_of=pick(0, 4, 5))


@st.composite
def recipes(draw):
    specials = {"unk": "<unk>", "bos": "<s>", "eos": "</s>", "pad": "</s>"}
    specials |= draw(rarely(some(unk=st.none(), mask=token, position=pick("last")), {}))
    sections = {
        "normalizer": draw(listing(st.lists(normalizer, max_size=2), "normalizers")),
        "pre_tokenizer": draw(listing(pre_tokenizer, "pretokenizers")),
        "model": draw(model),
        "trainer": draw(trainer) | draw(rarely(trainer_extra, {})),
        "special_tokens": specials,
        "added_tokens": draw(rarely(st.lists(token, max_size=2)) | st.tuples(token).map(list)),
        "post_processor": draw(rarely(listing(st.lists(post_processor, max_size=2), "processors"))),
        "decoder": draw(rarely(listing(st.lists(decoder, max_size=2), "decoders"))),
        "truncation": draw(rarely(truncation)),
        "padding": draw(rarely(padding)),
        "wrapper": draw(rarely(wrapper)),
    }
    if given_model := draw(rarely(ready_made)):
        sections |= {"model": given_model, "trainer": None}
    return {name: section for name, section in sections.items() if section is not None}


fragments = st.characters(codec="utf-8") | pick(*TOKENS, *TEXT.split(), " ", "  ", "<0x41>", "</w>")
texts = st.lists(st.lists(fragments, max_size=8).map("".join), min_size=1, max_size=8)


def attempt(action):
    try:
        return action()
    except tokbuild.TokbuildError as error:
        assert all(fault.help for fault in error.diagnostics), str(error)
        assert "Panic" not in repr(error.__cause__), str(error)
        event(f"refused: {error.diagnostics[0].key[:1]}")
        return None


@given(recipes(), texts)
@settings(max_examples=max(settings().max_examples, 300))
def test_a_recipe_is_refused_or_loses_only_what_it_lists(data, samples):
    """Without the load test, which would hide a gap in the rules by refusing the build."""
    made = attempt(lambda: train(Job(tokbuild.Recipe.model_validate(data), texts=[TEXT] * 2)))
    if made is None:
        return
    file = made.file
    event("built")
    samples = samples + awkward_texts(file)
    assert sorted(file.token_ids().values()) == list(range(len(file.token_ids())))
    as_written = file.runtime()
    as_written.decode_batch([encoding.ids for encoding in as_written.encode_batch(samples)])
    as_written.encode(samples[0], "")
    if not file.truncation or file.truncation.strategy == "LongestFirst":
        as_written.encode(samples[0], TEXT)
    assert RoundTrip(file).broken(samples) == []
    assert list(wrong_spans(file, file.plain_runtime(), LETTERS)) == []
    if not losses(file):
        as_written.no_padding()
        assert [round_trip(as_written, text) for text in samples] == samples
    if keeps_letters(data):
        for text in LETTERS:
            back = round_trip(file.plain_runtime(), text)
            assert "<unk>" in back or letters(back) == letters(text)


# An oracle that reads the recipe alone, and shares nothing with the code that lists losses.
LETTERS = ["hello there 12", " ab  12\nhello", "lo, 21 ole."]
REWRITING = ("Replace", "Precompiled", "Removed", "CharDelimiterSplit", "'xy'", "ment': 'a'")


def keeps_letters(data):
    steps = repr([data["normalizer"], data["pre_tokenizer"]])
    has_unknown = data["special_tokens"]["unk"] or "ByteLevel" in steps
    return has_unknown and not any(word in steps for word in REWRITING)


def letters(text):
    return "".join(char for char in text if char.isascii() and char.isalnum())


@given(recipes())
@settings(max_examples=settings().max_examples // 5)
def test_what_the_rules_accept_passes_the_load_test(data):
    recipe = attempt(lambda: tokbuild.Recipe.model_validate(data))
    assume(recipe and attempt(lambda: tokbuild.train(recipe, corpus=[TEXT])))
    with tempfile.TemporaryDirectory() as out:
        try:
            result = tokbuild.build(recipe, out, corpus=[TEXT])
        except tokbuild.TokbuildError as error:
            assert "does not cover the corpus" in str(error)
            assert "tokenizer" not in os.listdir(out)
        else:
            assert all(check.passed for check in result.checks)
