"""Whether text decodes to what went in, up to the losses that the pipeline declares."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from tokenizers import Tokenizer

from tokbuild.diagnostics import TokbuildError, library_errors, quoted
from tokbuild.schema.component import Trait
from tokbuild.schema.ctc import ctc_decoder, with_blanks
from tokbuild.schema.losses import drops_spaces, losses, may_be_unknown, misread_affixes
from tokbuild.schema.models import BYTE_TOKENS
from tokbuild.schema.spelling import Spelling, unspell_bytes
from tokbuild.schema.tokenizer_file import TokenizerFile


class RoundTrip:
    """Judges a tokenizer by what reaches its model: from there on, nothing may be lost."""

    def __init__(self, file: TokenizerFile, runtime: Tokenizer | None = None) -> None:
        self.file = file
        self.runtime = runtime or file.plain_runtime()
        self.losses = losses(file)
        self._spelling = Spelling.of(file)
        self._ctc = ctc_decoder(file)
        self._ignores_spacing = drops_spaces(file) or bool(self._ctc and not self._spelling.marker)
        self._affixes = misread_affixes(file)

    def changed(self, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each text that does not come back exactly, with what comes back."""
        with library_errors("the tokenizer cannot encode and decode"):
            encodings = self.runtime.encode_batch_fast(list(texts), add_special_tokens=False)
            ids = [encoding.ids for encoding in encodings]
            if self._ctc and (blank := self.runtime.token_to_id(self._ctc.pad_token)) is not None:
                ids = [with_blanks(each, blank) for each in ids]
            decoded = self.runtime.decode_batch(ids, skip_special_tokens=False)
        return ((text, back) for text, back in zip(texts, decoded, strict=True) if text != back)

    def broken(self, texts: Sequence[str]) -> list[tuple[str, str]]:
        """Those changed texts that the declared losses do not explain."""
        return [pair for pair in self.changed(texts) if not self._is_explained(*pair)]

    def _is_explained(self, text: str, back: str) -> bool:
        if not self.losses:
            return False
        seen = self._seen_by_model(text)
        if ctc := self._ctc:
            seen = seen.replace(ctc.pad_token, "")
            seen = seen.replace(ctc.word_delimiter_token, " ") if ctc.cleanup else seen
        if any(affix in seen for affix in self._affixes):
            return True
        unknown = self.file.model.unk_token if may_be_unknown(self.file) else None
        shown = self.runtime.decode([self.runtime.token_to_id(unknown)], False) if unknown else ""
        if unknown and shown.strip() in back:
            known = _unspaced(back).split(_unspaced(shown) or unknown)
            return _matches_around_unknowns(_unspaced(seen), known)
        if self._ignores_spacing:
            return _unspaced(back) == _unspaced(seen)
        return back == seen or (self.file.has(Trait.ADDS_PREFIX) and f" {back}" == seen)

    def _seen_by_model(self, text: str) -> str:
        parts, marker = list[str](), self._spelling.marker
        ids = self._byte_tokenizer.encode(text, add_special_tokens=False).ids
        for is_bytes, run in groupby(ids, key=lambda id_: id_ < len(BYTE_TOKENS)):
            if not is_bytes:
                parts += map(self._byte_tokenizer.id_to_token, run)
            elif self._spelling.byte_level:
                parts.append(unspell_bytes(bytes(run).decode()).decode(errors="replace"))
            else:
                parts.append(bytes(run).decode())
        return "".join(parts).replace(marker, " ") if marker else "".join(parts)

    @cached_property
    def _byte_tokenizer(self) -> Tokenizer:
        added = [token for token in self.file.added_tokens if token.content not in BYTE_TOKENS]
        steps = self.file.replace(post_processor=None, padding=None, added_tokens=added)
        return steps.with_byte_model().plain_runtime()


def check_round_trip(trip: RoundTrip, texts: Sequence[str], base: TokenizerFile | None) -> str:
    """Texts that `base` breaks too are not held against a tokenizer made from it."""
    broken = trip.broken(texts)
    inherited = (
        dict(RoundTrip(base).broken([text for text, _ in broken])) if base and broken else {}
    )
    if own := [(text, back) for text, back in broken if text not in inherited]:
        raise TokbuildError.of(
            f"{len(own)} of {len(texts)} texts fail the round trip: {difference(*own[0])}",
            "check that the decoder matches the pipeline, and that the vocabulary has every byte",
            ("decoder",),
        )
    shown = f"{len(texts) - len(broken):,} texts come back"
    shown += " but for the listed losses" if trip.losses else " exactly"
    if broken:
        shown += f"; as with the base, {len(broken)} do not: {difference(*broken[0])}"
    return shown


def difference(text: str, back: str) -> str:
    """The two texts around the first character at which they differ."""
    pairs = enumerate(zip(text, back, strict=False))
    at = next((index for index, (a, b) in pairs if a != b), min(len(text), len(back)))
    window = slice(max(0, at - 15), at + 25)
    return f"{quoted(text[window])} comes back as {quoted(back[window])}"


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _matches_around_unknowns(whole: str, known: list[str]) -> bool:
    """Whether `whole` is the `known` parts in order, with anything between them."""
    if len(known) == 1:
        return whole == known[0]
    first, *middle, last = known
    position = len(first)
    for part in middle:
        if (found := whole.find(part, position)) < 0:
            return False
        position = found + len(part)
    return whole.startswith(first) and whole[position:].endswith(last)
