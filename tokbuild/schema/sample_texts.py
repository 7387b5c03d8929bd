"""The texts that every tokenizer is tried on."""

from tokbuild.schema.tokenizer_file import TokenizerFile

SENTENCES = (
    "The quick brown fox isn't 12345 years old.",
    "Αυτό είναι ένα παράδειγμα.",
    "これは日本語の文です。",
    "for (i = 0; i < n; i++) {\n\treturn;\n}",
)
AWKWARD = (
    "",
    " ",
    " leading and trailing ",
    "runs   of    spaces\t\tand tabs",
    "line\nends\r\nof\rall\n\n\nkinds\u2028too\n",
    "no\xa0break\u3000wide\u200bzero\xadsoft\ufeffmark",
    "हिन्दी ไทย עברית العربية 한국어 ქართული ᚠᚢᚦ 𐌰𐌱",
    "😀 👩\u200d👩\u200d👧 🇬🇷 ❤\ufe0f",
    "ΟΔΟΣ İstanbul Straße cafe\u0301 café ﬁ x² ½ Ａ",
    "\x00\x01\x1b[0m\x7f\x85\ufffd\U0010ffff",
    "<0x41> Ġ Ċ ▁ a▁b",
    "##a a ##b a</w> @@",
    "do not , it 's .",
)
_MAX_TOKENS_TRIED = 300


def added_token_texts(file: TokenizerFile) -> list[str]:
    """The added tokens in running text."""
    tokens = [token.content for token in file.added_tokens][:_MAX_TOKENS_TRIED]
    return [f"{token}a {token} b{token}" for token in tokens]


def awkward_texts(file: TokenizerFile) -> list[str]:
    """Edge cases: rare scripts, odd white space, and added tokens."""
    return [*SENTENCES, *AWKWARD, *added_token_texts(file)]
