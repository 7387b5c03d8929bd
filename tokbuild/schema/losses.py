"""The ways in which decoded text can differ from what was encoded, whatever the decoder."""

from tokbuild.schema import models
from tokbuild.schema.component import Trait, marker_loss, steps_of
from tokbuild.schema.ctc import ctc_decoder
from tokbuild.schema.models import affixes_of, falls_back_to_bytes
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile


def losses(file: TokenizerFile) -> list[str]:
    """Each way in which decoded text can differ from what was encoded."""
    found = [step.loss for step in file.text_steps if step.loss]
    if may_be_unknown(file):
        found.append(_unknown_loss(file))
    if drops_spaces(file):
        is_marked = any(affixes_of(file.model)) or isinstance(file.model, models.WordLevel)
        spaced = "decoding puts one space between words, also where there was none"
        found.append(spaced if is_marked else "no token marks where a word ends")
    found += [f"`{affix}` in the text can be taken for an affix" for affix in misread_affixes(file)]
    found += [
        f"{token.content} swallows the white space beside it"
        for token in file.added_tokens
        if token.lstrip or token.rstrip
    ]
    if ctc := ctc_decoder(file):
        found.append(f"CTC collapses repeated tokens unless {ctc.pad_token} stands between them")
        found.append(marker_loss(ctc.word_delimiter_token))
    elif any(getattr(step, "cleanup", False) for step in steps_of(file.decoder)):
        found.append("the decoder's `cleanup` drops spaces before punctuation")
    if file.truncation:
        found.append(f"texts are cut to {file.truncation.max_length} tokens")
    return list(dict.fromkeys(found))


def may_be_unknown(file: TokenizerFile) -> bool:
    if isinstance(file.model, models.WordLevel | models.WordPiece):
        return True
    return not (file.has(Trait.RESPELLS_BYTES) or falls_back_to_bytes(file.model))


def misread_affixes(file: TokenizerFile) -> list[str]:
    """The model's affixes that can also occur in a word, as pre-tokenization keeps them whole."""
    return [
        affix
        for affix in filter(None, affixes_of(file.model))
        if any(affix in word for text in (affix, f"a{affix}a") for word in file.words(text))
    ]


def _unknown_loss(file: TokenizerFile) -> str:
    model = file.model
    what = (
        "unknown characters" if isinstance(model, models.BPE | models.Unigram) else "unknown words"
    )
    if isinstance(model, models.WordPiece):
        limit = model.max_input_chars_per_word
        what = f"words with an unknown character, or with more than {limit} characters,"
        what = f"words of more than {limit} bytes" if file.has(Trait.RESPELLS_BYTES) else what
    return f"{what} become {model.unk_token}" if model.unk_token else f"{what} are dropped"


def drops_spaces(file: TokenizerFile) -> bool:
    """Whether the words reach the model with nothing that marks the spaces between them."""
    spelling = Spelling.of(file)
    return not spelling.marker and " " not in spelling.readable("".join(file.words("a b")))
