"""What run.py times, and the target for each case."""

from typing import Any, NamedTuple

from tokbuild.schema.presets import PRESETS

OWN_REGEX = r"\p{Lu}?\p{Ll}+|\p{Lu}+|\p{N}{1,2}| ?[^\s\p{L}\p{N}]+|\s+|\p{L}+"
RIGHT_TO_LEFT = r"\d{1,3}(?=(?:\d{3})*\b)"
FASTEST = ("gigabpe", "gigatoken")
LEXICON = {
    "type": "Lexicon",
    "words": ["e.g.", "i.e.", "etc.", "can't", "don't", "C++", "->", "::", "...", "--"],
    "patterns": [r" ?\p{L}+", r"\d+"],
}


def split(pattern: dict[str, str], **more: str) -> dict[str, Any]:
    return {"pre_tokenizer": [{"type": "Split", "pattern": pattern}, "ByteLevel"], **more}


BYTE_LEVEL = {"pre_tokenizer": "ByteLevel"}
LLAMA_3 = split({"Preset": "llama3"}, normalizer="NFC")
DIGITS = {
    "pre_tokenizer": [
        {"type": "Split", "pattern": {"Regex": RIGHT_TO_LEFT}},
        *split({"Preset": "o200k"})["pre_tokenizer"],
    ]
}
METASPACE = {"pre_tokenizer": "Metaspace", "model": {"type": "BPE", "byte_fallback": True}}
SCRIPTS = METASPACE | {"pre_tokenizer": ["Metaspace", "UnicodeScripts"]}
WORDPIECE = {
    "normalizer": {"type": "BertNormalizer", "lowercase": True, "strip_accents": False},
    "pre_tokenizer": "BertPreTokenizer",
    "model": "WordPiece",
    "special_tokens": {"unk": "[UNK]"},
}
UNIGRAM = {
    "pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "always"},
    "model": "Unigram",
    "special_tokens": {"unk": "<unk>"},
}


class Case(NamedTuple):
    title: str
    corpus: str  # "all" is english, code and multi in one file
    size: int
    pipeline: dict[str, Any]
    peers: tuple[str, ...] = ()  # functions of peers.py
    target: float | None = None  # times as fast as the fastest of them
    pattern: str | None = None  # for rustbpe
    baseline: str | None = None  # a case whose time this one should take at most `slack` times
    slack: float = 1.5
    build_target: float | None = None  # as `target`, for the whole build

    def recipe(self, corpus: object) -> dict[str, Any]:
        trainer = {"vocab_size": self.size}
        return {"corpus": corpus, "model": "BPE", "trainer": trainer, **self.pipeline}


def byte_level(
    corpus: str, size: int, target: float | None, peers: tuple[str, ...] = FASTEST
) -> Case:
    return Case("Byte-level BPE", corpus, size, BYTE_LEVEL, peers, target)


def variant(title: str, pipeline: dict[str, Any], pattern: str | None = None) -> Case:
    peers = ("rustbpe",) if pattern else ()
    return Case(title, "english", 32_000, pipeline, peers, pattern and 2, pattern, "english")


CASES = {
    "english": byte_level("english", 32_000, 2),
    "code": byte_level("code", 32_000, 2)._replace(build_target=2),
    "multi": byte_level("multi", 32_000, 2),
    "all": byte_level("all", 32_000, 3),
    "all-128k": byte_level("all", 128_000, 3),
    "multi-256k": byte_level("multi", 256_000, 2, ("gigabpe",))._replace(build_target=2),
    "all-1m": byte_level("all", 1_000_000, None, ()),
    "documents": byte_level("python", 32_000, 1.5, ("gigabpe",)),
    "protein": byte_level("protein", 8_000, 2),
    "dna": byte_level("dna", 8_000, 2),
    "japanese": byte_level("japanese", 8_000, None),
    "library": byte_level("english", 32_000, 6, ("tokenizers_bpe",)),
    "llama3": variant("Llama 3's pattern, NFC", LLAMA_3, PRESETS["llama3"]),
    "metaspace": variant("Metaspace, byte fallback", METASPACE)._replace(
        peers=("sentencepiece_bpe",), target=2
    ),
    "regex": variant("A user's regex", split({"Regex": OWN_REGEX}), OWN_REGEX),
    "lexicon": variant("Lexicon", {"pre_tokenizer": [LEXICON, "ByteLevel"]}),
    "digits": variant("Digits grouped from the right", DIGITS)._replace(slack=2),
    "scripts": variant("Metaspace, UnicodeScripts", SCRIPTS)._replace(slack=2),
    "wordpiece": Case("WordPiece", "english", 32_000, WORDPIECE, ("tokenizers_wordpiece",), 12),
    "unigram-english": Case("Unigram", "english", 32_000, UNIGRAM, ("sentencepiece",), 10),
    "unigram-multi": Case("Unigram", "multi", 32_000, UNIGRAM, ("sentencepiece",), 10),
    "unigram-greek": Case("Unigram", "greek", 8_000, UNIGRAM, ("sentencepiece",), 3),
}
