"""Named patterns for `Split`, in Oniguruma's syntax."""

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"

# tiktoken spells GPT-4's pattern with possessive quantifiers, which Oniguruma misreads.
# This is the spelling that tokenizer.json files carry; Llama 3 took it over unchanged.
_GPT4 = rf"{_CONTRACTION}|{_PREFIX}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"

PRESETS: dict[str, str] = {
    # GPT-4's, but a word keeps its combining marks and the joiners U+200C and U+200D, and no
    # language's contractions are singled out.
    "multilingual": (
        rf"{_PREFIX}\p{{L}}[\p{{L}}\p{{M}}\x{{200C}}\x{{200D}}]*"
        rf"|\p{{N}}{{1,3}}\p{{M}}*| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"
    ),
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "gpt4": _GPT4,
    "llama3": _GPT4,
    "o200k": (
        rf"{_PREFIX}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_PREFIX}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
        rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
    ),
    # GPT-4's, with one digit at a time.
    "qwen2": _GPT4.replace("{1,3}", ""),
    # Qwen2's, but a word keeps its combining marks.
    "qwen35": (
        rf"{_CONTRACTION}|{_PREFIX}[\p{{L}}\p{{M}}]+"
        rf"|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}"
    ),
    # K-EXAONE's: words with single spaces between them stay together.
    "exaone": (
        rf"{_CONTRACTION}|{_PREFIX}(?:\p{{L}}\p{{M}}*(?: \p{{L}}\p{{M}}*)*)+"
        r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+"
    ),
    # SuperBPE's second stage: cuts only at digits, runs of punctuation and surplus spaces.
    "superbpe": r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)",
}

# The patterns that match every character of any text, and so leave no text between two matches.
GAPLESS_PATTERNS = frozenset(regex for name, regex in PRESETS.items() if name != "superbpe")
