"""The decoder that undoes a pipeline."""

from tokbuild.lexicon.ranges import escape
from tokbuild.schema import decoders, models, normalizers
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import (
    Component,
    RegexPattern,
    StringPattern,
    Trait,
    parts_of,
    steps_of,
)
from tokbuild.schema.ctc import EACH_CHARACTER, ctc_decoder, marking_spaces
from tokbuild.schema.losses import drops_spaces
from tokbuild.schema.models import affixes_of
from tokbuild.schema.normalizers import Prepend, Replace
from tokbuild.schema.pre_tokenizers import ByteLevel, Metaspace
from tokbuild.schema.spelling import Spelling, spell_bytes, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile


def derive_decoder(file: TokenizerFile) -> Component:
    spelling = Spelling.of(file)
    if drops_spaces(file):
        parts = _restoring_spaces(file, spelling)
    else:
        parts = _removing_affixes(spelling) + _restoring_text(file, spelling)
    return decoders.Sequence.of(parts) or decoders.Fuse()


def decoded_form(file: TokenizerFile, token: AddedToken) -> str:
    """The text that the library hands the decoder for an added token."""
    only_normalizer = file.replace(pre_tokenizer=None)
    return "".join(only_normalizer.words(token.content)) if token.normalized else token.content


def with_token_guards(file: TokenizerFile, tokens: list[AddedToken]) -> Component | None:
    """The decoder, after steps that stop ByteLevel from decoding an added `café` as raw bytes."""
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


def with_implied_options(step: Component, file: TokenizerFile, pad: str | None) -> Component:
    """A decoder step whose omitted options are taken from the rest of the tokenizer."""
    prefix, suffix = affixes_of(file.model)
    implied: dict[str, object] = {}
    if isinstance(step, decoders.WordPiece) and prefix:
        implied = {"prefix": prefix}
    elif isinstance(step, decoders.BPEDecoder) and suffix:
        implied = {"suffix": suffix}
    elif isinstance(step, decoders.CTC):
        known = {"pad_token": pad, "word_delimiter_token": Spelling.of(file).marker}
        implied = {option: value for option, value in known.items() if value}
    elif isinstance(step, Metaspace):
        implied = next((dict(s) for s in file.text_steps if isinstance(s, Metaspace)), {})
    return step.replace(**{k: value for k, value in implied.items() if not step.spells_out(k)})


def with_ctc_steps(file: TokenizerFile) -> TokenizerFile:
    """Add what a CTC decoder presumes: a word delimiter, a blank and single letters."""
    if not (ctc := ctc_decoder(file)):
        return file
    delimiter, vocab = ctc.word_delimiter_token, models.ids_of(file.model)
    if " " in "".join(file.words("a b")) and (not vocab or delimiter in vocab):
        parts = parts_of(file.normalizer)
        file = file.replace(normalizer=normalizers.Sequence.of([*parts, marking_spaces(delimiter)]))
    if ctc.pad_token in vocab and ctc.pad_token not in Spelling.of(file).added:
        blank = AddedToken(id=0, content=ctc.pad_token)  # not special: decoding must not skip it
        file = file.replace(added_tokens=[*file.added_tokens, blank])
    if isinstance(file.model, models.WordLevel) and not file.pre_tokenizer:
        file = file.replace(pre_tokenizer=EACH_CHARACTER)
    return file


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
    return _restoring_text(file, spelling)


def _removing_affixes(spelling: Spelling, word_end: str = "") -> list[Component]:
    parts: list[Component] = []
    if spelling.prefix:
        parts.append(_replacing(rf"\A{escape(spelling.prefix)}(?=[\s\S])", ""))
    if spelling.suffix:
        parts.append(_replacing(rf"(?<=[\s\S]){escape(spelling.suffix)}\z", word_end))
    return parts


def _restoring_text(file: TokenizerFile, spelling: Spelling) -> list[Component]:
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
