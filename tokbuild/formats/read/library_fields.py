"""The fields that the library reads in each part of a tokenizer.json, with its defaults."""

from typing import Any, NamedTuple


class Fields(NamedTuple):
    """The library's defaults, which are not the schema's; `...` where it has none."""

    required: dict[str, Any] = {}  # noqa: RUF012
    optional: dict[str, Any] = {}  # noqa: RUF012


_BYTE_LEVEL = Fields({"add_prefix_space": True, "trim_offsets": True}, {"use_regex": True})
_METASPACE = Fields({"replacement": "▁"}, {"prepend_scheme": "always", "split": True})
_REPLACE = Fields({"pattern": ..., "content": ...})
_PAIR = [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}]
AFFIXES = {"continuing_subword_prefix": None, "end_of_word_suffix": None}
_BPE_FLAGS = {"fuse_unk": False, "byte_fallback": False, "ignore_merges": False}
ADDED_FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "special"), False)

# In the order in which the library tries the types on an object that names none.
COMPONENTS: dict[str, dict[str, Fields]] = {
    "normalizer": {
        "BertNormalizer": Fields(
            {"clean_text": True, "handle_chinese_chars": True, "lowercase": True},
            {"strip_accents": None},
        ),
        "Strip": Fields({"strip_left": True, "strip_right": True}),
        "Sequence": Fields({"normalizers": ...}),
        "Precompiled": Fields({"precompiled_charsmap": ...}),
        "Replace": _REPLACE,
        "Prepend": Fields({"prepend": "▁"}),
        **dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD", "Nmt", "ByteLevel"), Fields()),
        **dict.fromkeys(("Lowercase", "StripAccents"), Fields()),
    },
    "pre_tokenizer": {
        "ByteLevel": _BYTE_LEVEL,
        "Metaspace": _METASPACE,
        "Split": Fields({"pattern": ..., "behavior": "Isolated", "invert": False}),
        "Punctuation": Fields({}, {"behavior": "Isolated"}),
        "Digits": Fields({"individual_digits": False}),
        "CharDelimiterSplit": Fields({"delimiter": ...}),
        "FixedLength": Fields({}, {"length": 5}),
        "Sequence": Fields({"pretokenizers": ...}),
        **dict.fromkeys(("Whitespace", "WhitespaceSplit"), Fields()),
        **dict.fromkeys(("BertPreTokenizer", "UnicodeScripts"), Fields()),
    },
    "post_processor": {
        "RobertaProcessing": Fields(
            {"sep": ..., "cls": ..., "trim_offsets": True, "add_prefix_space": True}
        ),
        "BertProcessing": Fields({"sep": ..., "cls": ...}),
        "ByteLevel": _BYTE_LEVEL,
        "TemplateProcessing": Fields({"single": ..., "pair": _PAIR, "special_tokens": {}}),
        "Sequence": Fields({"processors": ...}),
    },
    "decoder": {
        "BPEDecoder": Fields({"suffix": "</w>"}),
        "ByteLevel": _BYTE_LEVEL,
        "WordPiece": Fields({"prefix": "##", "cleanup": True}),
        "Metaspace": _METASPACE,
        "CTC": Fields({"pad_token": "<pad>", "word_delimiter_token": "|", "cleanup": True}),
        "Sequence": Fields({"decoders": ...}),
        "Replace": _REPLACE,
        "Strip": Fields({"content": " ", "start": 0, "stop": 0}),
        **dict.fromkeys(("Fuse", "ByteFallback"), Fields()),
    },
    "model": {
        "BPE": Fields(
            {"vocab": ..., "merges": []},
            {"dropout": None, "unk_token": None, **AFFIXES, **_BPE_FLAGS},
        ),
        "WordPiece": Fields(
            {
                "vocab": ...,
                "unk_token": "[UNK]",
                "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100,
            }
        ),
        "WordLevel": Fields({"vocab": ..., "unk_token": "<unk>"}),
        "Unigram": Fields({"vocab": ...}, {"unk_id": None, "byte_fallback": False}),
    },
}
LENGTHS = {
    "truncation": Fields(
        {"max_length": ..., "strategy": "LongestFirst", "stride": 0}, {"direction": "Right"}
    ),
    "padding": Fields(
        {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[PAD]",
        },
        {"pad_to_multiple_of": None},
    ),
}
