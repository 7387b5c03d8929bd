"""Whether a decoder undoes its pipeline, found by trying it on synthetic tokens."""

import string
from collections.abc import Iterator

from tokbuild.diagnostics import Diagnostic, TokbuildError, library_errors, quoted
from tokbuild.recipe.resolve.decoder import derive_decoder
from tokbuild.schema import decoders, models
from tokbuild.schema.component import Component, StringPattern, steps_of
from tokbuild.schema.ctc import ctc_decoder, with_blanks
from tokbuild.schema.losses import drops_spaces
from tokbuild.schema.spelling import Spelling
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.panics import hiding_panics

_TEXTS = ("aab cdd é", "a", " ", "", " ".join(string.ascii_letters + string.digits + "σ字"))


def decoder_faults(file: TokenizerFile) -> Iterator[Diagnostic]:
    derived = derive_decoder(file)
    if file.decoder == derived:
        return
    help = f"remove `decoder` to have it derived, as {derived.model_dump_json()}"
    is_spacing_lost = drops_spaces(file) and not any(models.affixes_of(file.model))
    if (ctc := ctc_decoder(file)) and (fault := _ctc_fault(file, ctc)):
        yield Diagnostic(*fault, ("decoder",))
        return
    for tokens in _token_lists(file):
        frames = with_blanks(tokens, ctc.pad_token) if ctc else tokens
        try:
            given, wanted = _decode(file.decoder, frames), _decode(derived, tokens)
        except TokbuildError as error:
            yield Diagnostic(error.diagnostics[0].message, help, ("decoder",))
            return
        if is_spacing_lost:
            given, wanted = given.replace(" ", ""), wanted.replace(" ", "")
        if given != wanted and not (_adds_first_space(file) and given.lstrip() == wanted.lstrip()):
            message = f"the decoder does not undo the pipeline: {quoted(wanted)} comes back as"
            yield Diagnostic(f"{message} {quoted(given)}", help, ("decoder",))
            return


def _ctc_fault(file: TokenizerFile, ctc: decoders.CTC) -> tuple[str, str] | None:
    if ctc.pad_token not in file.token_ids():
        message = f"CTC's blank `{ctc.pad_token}` is not a token, so no letter could be doubled"
        return message, "set `special_tokens.pad`"
    marker = Spelling.of(file).marker
    if marker and marker != ctc.word_delimiter_token:
        message = f"the pipeline writes `{marker}` for a space, not `{ctc.word_delimiter_token}`"
        return message, "remove `word_delimiter_token`"
    if marker and not ctc.cleanup:
        return f"without `cleanup`, CTC does not turn `{marker}` into a space", "remove `cleanup`"
    return None


def _adds_first_space(file: TokenizerFile) -> bool:
    return Spelling.of(file).readable("".join(file.words("a"))).startswith(" ")


def _token_lists(file: TokenizerFile) -> Iterator[list[str]]:
    """The two extremes of any vocabulary: a token for each word, and one for each character."""
    spelling = Spelling.of(file)
    for text in (*_TEXTS, *_targets(file, spelling)):
        words = file.words(text)
        yield [word + spelling.suffix for word in words]
        if isinstance(file.model, models.WordLevel):
            continue
        yield [
            spelling.prefix * (index > 0) + char + spelling.suffix * (index == len(word) - 1)
            for word in words
            for index, char in enumerate(word)
        ]
    if not drops_spaces(file):  # then nothing may be put between an added token and the text
        yield [word + spelling.suffix for word in file.words("a")] + ["<x>"]
    if spelling.byte_fallback and not spelling.byte_level:
        yield ["a", *(models.BYTE_TOKENS[byte] for byte in "é".encode())]


def _targets(file: TokenizerFile, spelling: Spelling) -> Iterator[str]:
    """The texts that the decoder's own settings act on, other than markers and affixes."""
    for step in steps_of(file.decoder):
        if isinstance(step, decoders.Strip):
            target = step.content
        elif isinstance(pattern := getattr(step, "pattern", None), StringPattern):
            target = pattern.String
        else:
            continue
        if target not in (" ", spelling.marker, spelling.prefix, spelling.suffix):
            yield target


def _decode(decoder: Component | None, tokens: list[str]) -> str:
    runtime = TokenizerFile(model=models.BPE()).replace(decoder=decoder).runtime()
    with hiding_panics(), library_errors(f"the decoder crashes on the tokens {tokens}"):
        return str(runtime.decoder.decode(tokens)) if decoder else " ".join(tokens)
