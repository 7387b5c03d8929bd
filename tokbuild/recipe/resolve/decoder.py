"""The decoder that undoes a pipeline, and the losses that no decoder can undo."""

from tokbuild.lexicon.ranges import escape
from tokbuild.schema import decoders, models
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import Component, RegexPattern, StringPattern, Trait, steps_of
from tokbuild.schema.models import affixes_of, falls_back_to_bytes
from tokbuild.schema.normalizers import Prepend, Replace
from tokbuild.schema.pre_tokenizers import ByteLevel, Metaspace
from tokbuild.schema.spelling import Spelling, spell_bytes, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile


def drops_spaces(file: TokenizerFile) -> bool:
    """Whether the words reach the model with nothing that marks the spaces between them."""
    spelling = Spelling.of(file)
    return not spelling.marker and " " not in spelling.readable("".join(file.words("a b")))


def derive_decoder(file: TokenizerFile) -> Component:
    spelling = Spelling.of(file)
    if drops_spaces(file):
        parts = _restoring_spaces(file, spelling)
    else:
        parts = _removing_affixes(spelling) + _unspelling(file, spelling)
    return decoders.Sequence.of(parts) or decoders.Fuse()


def decoded_form(file: TokenizerFile, token: AddedToken) -> str:
    """The text that the library hands the decoder for an added token."""
    only_normalizer = file.replace(pre_tokenizer=None)
    return "".join(only_normalizer.words(token.content)) if token.normalized else token.content


def guarding(file: TokenizerFile, tokens: list[AddedToken]) -> Component | None:
    """The file's decoder, kept from reading an added token such as `café` as ByteLevel's bytes."""
    steps = steps_of(file.decoder)
    if not any(isinstance(step, ByteLevel) for step in steps):
        return file.decoder
    texts = (decoded_form(file, token) for token in tokens)
    guards: list[Component] = [
        _replacing(rf"\A{escape(text)}\z", spell_bytes(text.encode()))
        for text in texts
        if unspell_bytes(text) != text.encode()
    ]
    missing = [guard for guard in guards if guard not in steps]
    return decoders.Sequence.of(missing + steps) if missing else file.decoder


def fitted(step: Component, file: TokenizerFile) -> Component:
    """A decoder step whose unspoken settings are those of the model and the pre-tokenizer."""
    prefix, suffix = affixes_of(file.model)
    implied: dict[str, object] = {}
    if isinstance(step, decoders.WordPiece) and prefix:
        implied = {"prefix": prefix}
    elif isinstance(step, decoders.BPEDecoder) and suffix:
        implied = {"suffix": suffix}
    elif isinstance(step, Metaspace):
        implied = next((dict(twin) for twin in file.text_steps if isinstance(twin, Metaspace)), {})
    return step.replace(**{k: value for k, value in implied.items() if not step.spells_out(k)})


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
    if any(getattr(step, "cleanup", False) for step in steps_of(file.decoder)):
        found.append("the decoder's `cleanup` drops spaces before punctuation")
    if file.truncation:
        found.append(f"texts are cut to {file.truncation.max_length} tokens")
    return list(dict.fromkeys(found))


def may_be_unknown(file: TokenizerFile) -> bool:
    if isinstance(file.model, models.WordLevel | models.WordPiece):
        return True
    return not (file.has(Trait.RESPELLS_BYTES) or falls_back_to_bytes(file.model))


def misread_affixes(file: TokenizerFile) -> list[str]:
    """The model's affixes that text can hold too, as the pipeline does not break them up."""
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


def _restoring_spaces(file: TokenizerFile, spelling: Spelling) -> list[Component]:
    """Spaces were dropped, so only the affixes say where they go."""
    if spelling.byte_level:
        space = spell_bytes(b" ")
        return [*_removing_affixes(spelling, space), ByteLevel()]
    if spelling.suffix:
        return [
            *_removing_affixes(Spelling(prefix=spelling.prefix)),
            decoders.BPEDecoder(suffix=spelling.suffix),
        ]
    if spelling.prefix:
        return [decoders.WordPiece(prefix=spelling.prefix)]
    if isinstance(file.model, models.WordLevel):
        return [_replacing(r"\A(?=[\s\S])", " "), decoders.Fuse(), decoders.Strip(start=1)]
    return _unspelling(file, spelling)


def _removing_affixes(spelling: Spelling, word_end: str = "") -> list[Component]:
    parts: list[Component] = []
    if spelling.prefix:
        parts.append(_replacing(rf"\A{escape(spelling.prefix)}(?=[\s\S])", ""))
    if spelling.suffix:
        parts.append(_replacing(rf"(?<=[\s\S]){escape(spelling.suffix)}\z", word_end))
    return parts


def _unspelling(file: TokenizerFile, spelling: Spelling) -> list[Component]:
    if spelling.byte_level:
        return [ByteLevel()]
    parts: list[Component] = [decoders.ByteFallback()] if spelling.byte_fallback else []
    if not spelling.marker:
        return [*parts, decoders.Fuse()]
    last = file.text_steps[-1]
    # Metaspace's own decoder deletes every marker in the first token, not just a leading one.
    if isinstance(last, Metaspace) and last.split and not parts:
        return [last]
    space = Replace(pattern=StringPattern(String=spelling.marker), content=" ")
    parts = [space, *parts, decoders.Fuse()]
    prefixes = [step for step in file.text_steps if Trait.ADDS_PREFIX in step.traits]
    if any(
        not isinstance(step, Prepend) or step.prepend in (" ", spelling.marker) for step in prefixes
    ):
        parts.append(decoders.Strip(start=1))
    return parts


def _replacing(regex: str, content: str) -> Replace:
    return Replace(pattern=RegexPattern(Regex=regex), content=content)
