"""Reserved slots: tokens that only hold an id free for later use."""

import re

# Such as Llama 3's <|reserved_special_token_3|>, BERT's [unused5] and Mistral's <SPECIAL_20>.
_KINDS = "reserved|unused|placeholder|dummy|special|control|extra"
_RESERVED = re.compile(
    rf"[<\[][|｜]?(?:{_KINDS})(?:_special|_token)*_?\d+[|｜]?[>\]]_*|madeupword\d+", re.IGNORECASE
)


def is_reserved(token: str) -> bool:
    return bool(_RESERVED.fullmatch(token))
