"""SentencePiece's model file, converted by transformers."""

from pathlib import Path
from typing import Any

from tokbuild.diagnostics import TokbuildError, library_errors
from tokbuild.formats.read import conversion
from tokbuild.formats.read.content import head, is_sentencepiece
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.observation import Observation
from tokbuild.formats.read.tied_merges import contested_texts, is_tie, leftmost_first, tied_groups
from tokbuild.formats.read.tokenizer_files import MODELS, Files, main_file
from tokbuild.schema import pre_tokenizers as pre
from tokbuild.schema.component import RegexPattern, StringPattern, steps_of
from tokbuild.schema.models import BPE, BYTE_TOKENS, Merge, Unigram
from tokbuild.schema.normalizers import Precompiled, Replace, Sequence
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.extras import require_extra

_NONCHARACTERS = [chr(code) for code in range(0xFDD0, 0xFDF0)]
_TIES = "some pieces have equal scores, which no order of merges can imitate; give each its own"


def recognises(path: Path) -> bool:
    return is_sentencepiece(head(path))


def read(files: Files, options: ReadOptions) -> Draft:
    processor, symbols = _load(path := main_file(files))
    draft = conversion.convert({MODELS[0]: path}, path.name)
    draft.settings |= _named_tokens(processor)
    draft.file = _sparing(draft.file, symbols)
    if isinstance(model := draft.file.model, BPE):
        merges = []
        for group in _groups(processor, model):
            if is_tie(group):
                draft.probes += [text.replace("▁", " ") for text in contested_texts(group)]
            merges += leftmost_first(group) if is_tie(group) else group
        draft.file = draft.file.replace(model=model.replace(merges=merges))
    elif isinstance(model, Unigram) and model.byte_fallback:
        draft.file = _without_literal_bytes(draft.file, model)
    return draft


def run(files: Files, options: ReadOptions, file: TokenizerFile, texts: list[str]) -> Observation:
    processor, _ = _load(main_file(files))
    ids = processor.encode(texts, num_threads=1)
    controls = filter(processor.is_control, range(len(processor)))
    groups = _groups(processor, file.model) if isinstance(file.model, BPE) else []
    return Observation(
        "SentencePiece",
        ids,
        list(map(processor.decode, ids)),
        {processor.id_to_piece(id): id for id in controls},
        _named_tokens(processor),
        matches_special_tokens=False,
        cause=_TIES if any(map(is_tie, groups)) else None,
    )


def _load(path: Path) -> tuple[Any, list[str]]:
    """The processor, and the model's user-defined symbols."""
    require_extra("sentencepiece", f"reading `{path.name}`")
    from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

    content, help = path.read_bytes(), "copy or download it again"
    with library_errors(f"SentencePiece cannot load `{path}`", help):
        processor = SentencePieceProcessor(model_proto=content)
        model = sentencepiece_model_pb2.ModelProto.FromString(content)
    spec = model.trainer_spec
    if spec.model_type == spec.WORD or spec.treat_whitespace_as_suffix:
        message = f"`{path}` is a word model or marks the ends of words, which cannot be converted"
        raise TokbuildError.of(message, "start from a Unigram or BPE model with default spacing")
    return processor, [piece.piece for piece in model.pieces if piece.type == piece.USER_DEFINED]


def _sparing(file: TokenizerFile, symbols: list[str]) -> TokenizerFile:
    """SentencePiece does not normalize user-defined symbols, of which the line break is common.

    So each passes the `Precompiled` step disguised as a noncharacter, which that leaves alone.
    """
    steps = steps_of(file.normalizer)
    if not steps or not isinstance(table := steps[0], Precompiled):
        return file
    normalized = TokenizerFile(normalizer=table, model=BPE()).words
    changed = sorted((s for s in symbols if normalized(s) != [s]), key=len, reverse=True)
    pairs = list(zip(changed, _NONCHARACTERS, strict=False))
    hide = [Replace(pattern=StringPattern(String=symbol), content=mark) for symbol, mark in pairs]
    show = [Replace(pattern=StringPattern(String=mark), content=symbol) for symbol, mark in pairs]
    return file.replace(normalizer=Sequence.of([*hide, table, *show, *steps[1:]]))


def _without_literal_bytes(file: TokenizerFile, model: Unigram) -> TokenizerFile:
    """SentencePiece scores byte tokens 0 but never matches them. Here `<0x41>` in a text would."""
    below_its_characters = (len("<0x41>") + 1) * min(score for _, score in model.vocab)
    scores = dict.fromkeys(BYTE_TOKENS, float(round(below_its_characters)))
    vocab = [(piece, scores.get(piece, score)) for piece, score in model.vocab]
    if set("<0x>") - dict(vocab).keys():  # an unknown character scores below any token
        cut = pre.Split(pattern=RegexPattern(Regex="<(?=0x[0-9A-F]{2}>)"))
        file = file.replace(pre_tokenizer=pre.Sequence.of([*steps_of(file.pre_tokenizer), cut]))
    return file.replace(model=model.replace(vocab=vocab))


def _groups(processor: Any, model: BPE) -> list[list[Merge]]:
    scores = {processor.id_to_piece(id): processor.get_score(id) for id in range(len(processor))}
    return list(tied_groups(model.merges, scores))


def _named_tokens(processor: Any) -> dict[str, str]:
    ids = {role: getattr(processor, f"{role}_id")() for role in ("unk", "bos", "eos", "pad")}
    return {f"{role}_token": processor.id_to_piece(id) for role, id in ids.items() if id >= 0}
