"""vocab.json or vocab.txt, perhaps with merges.txt. The pipeline is inferred from the tokens."""

import re
from pathlib import Path
from typing import Any

from tokbuild.diagnostics import TokbuildError
from tokbuild.formats.read.auto_tokenizer import observe_class
from tokbuild.formats.read.content import is_binary
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.file_faults import in_files, spells_any_text
from tokbuild.formats.read.observation import NoRuntime, Observation
from tokbuild.formats.read.tokenizer_files import MERGES, Files, main_file
from tokbuild.formats.read.vocab_files import scan_merges, scan_vocab
from tokbuild.formats.read.wrapper_config import USUAL_ROLES
from tokbuild.schema import decoders, normalizers, pre_tokenizers
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.component import RegexPattern, StringPattern
from tokbuild.schema.models import BPE, Merge, WordPiece
from tokbuild.schema.normalizers import BertNormalizer, Replace
from tokbuild.schema.post_processors import BertProcessing, RobertaProcessing
from tokbuild.schema.pre_tokenizers import ByteLevel, SpaceSplit, Split
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.system.worker import Worker

_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
_CLIP_ENDS = (("<|startoftext|>", "<|endoftext|>"), ("<start_of_text>", "<end_of_text>"))
CLIP_DECODER = decoders.Sequence(
    decoders=[
        ByteLevel(),
        Replace(pattern=RegexPattern(Regex=r"</w>\z"), content=""),
        Replace(pattern=StringPattern(String="</w>"), content=" "),
    ]
)


def recognises(path: Path) -> bool:
    """Any text could be a vocabulary, so here the name of another format is heeded."""
    return not is_binary(path) and path.suffix.lower() not in (".model", ".tiktoken", ".spm")


def read(files: Files, options: ReadOptions) -> Draft:
    vocab = scan_vocab(path := main_file(files))
    ids = vocab.ids
    merges = scan_merges(files[MERGES], ids) if MERGES in files else None
    unk = next((token for token in USUAL_ROLES["unk"] if token in ids), None)
    roles: dict[str, str] = {}
    if merges and all(char + "</w>" in ids for char in BYTE_CHARACTERS):
        file, roles = _clip(ids, merges.pairs)
    elif merges:
        file = _bpe(ids, merges.pairs, unk)
    elif unk and any(token.startswith("##") for token in ids):
        file = _bert(ids, unk)
    else:
        raise TokbuildError.of(
            f"`{path}` has no merges.txt beside it, and is not a BERT vocabulary",
            f"say in a recipe what it is: `model: {{type: BPE, vocab: {path.name}}}`",
        )
    usual = {token for tokens in USUAL_ROLES.values() for token in tokens if token in ids}
    usual.update(roles.values())
    added = [AddedToken(id=ids[t], content=t, special=True) for t in ids if t in usual]
    faults = vocab.faults + (merges.faults if merges else [])
    file = file.replace(added_tokens=added)
    return Draft(file, in_files(vocab, merges), guesses=faults, settings=roles)


def run(files: Files, options: ReadOptions, file: TokenizerFile, texts: list[str]) -> Observation:
    """The class of the model that first used such a vocabulary, if there is one."""
    model, normalizer, is_framed = file.model, file.normalizer, file.post_processor is not None
    special = [token.content for token in file.added_tokens]
    arguments: dict[str, Any] = {"vocab": model.vocab, "extra_special_tokens": special}
    if isinstance(normalizer, BertNormalizer) and is_framed:
        name = "BertTokenizer"
        arguments |= {"do_lower_case": normalizer.lowercase, "unk_token": model.unk_token}
    elif isinstance(model, BPE) and is_framed:
        name = "CLIPTokenizer"
        arguments |= {"merges": model.merges, **_clip_roles(model.vocab)}
    elif isinstance(model, BPE) and spells_any_text(file):
        name = "GPT2Tokenizer"
        arguments["merges"] = model.merges
    else:
        raise NoRuntime.of("these files name no runtime; the pipeline is inferred from the tokens")
    with Worker() as worker:
        return worker.call(observe_class, name, arguments, texts)


def _clip_roles(ids: dict[str, int]) -> dict[str, str]:
    for start, end in _CLIP_ENDS:
        if start in ids and end in ids:
            return {"bos_token": start, "eos_token": end, "pad_token": end, "unk_token": end}
    return {}


def _clip(ids: dict[str, int], merges: list[Merge]) -> tuple[TokenizerFile, dict[str, str]]:
    """Tokens are in ByteLevel's alphabet, and `</w>` stands for the spaces that are dropped."""
    roles, processor = _clip_roles(ids), None
    if roles:
        start, end = ((roles[name], ids[roles[name]]) for name in ("bos_token", "eos_token"))
        processor = RobertaProcessing(
            cls=start, sep=end, trim_offsets=False, add_prefix_space=False
        )
    words = Split(pattern=RegexPattern(Regex=_CLIP_WORDS), behavior="Removed", invert=True)
    file = TokenizerFile(
        normalizer=normalizers.Sequence(
            normalizers=[normalizers.UnicodeForm(type="NFC"), normalizers.Lowercase()]
        ),
        pre_tokenizer=pre_tokenizers.Sequence(pretokenizers=[words, ByteLevel(use_regex=False)]),
        post_processor=processor,
        decoder=CLIP_DECODER,
        model=BPE(vocab=ids, merges=merges, end_of_word_suffix="</w>"),
    )
    return file, roles


def _bpe(ids: dict[str, int], merges: list[Merge], unk: str | None) -> TokenizerFile:
    model = BPE(vocab=ids, merges=merges, unk_token=unk)
    words = SpaceSplit(type="WhitespaceSplit")
    if merges and all(right.startswith("##") for _, right in merges[:100]):
        model = model.replace(continuing_subword_prefix="##")
        return TokenizerFile(pre_tokenizer=words, decoder=decoders.WordPiece(), model=model)
    if any(right.endswith("</w>") for _, right in merges[:100]):
        model = model.replace(end_of_word_suffix="</w>")
        return TokenizerFile(pre_tokenizer=words, decoder=decoders.BPEDecoder(), model=model)
    if BYTE_CHARACTERS[ord(" ")] in ids and " " not in ids:
        return TokenizerFile(pre_tokenizer=ByteLevel(), decoder=ByteLevel(), model=model)
    return TokenizerFile(decoder=decoders.Fuse(), model=model)


def _bert(ids: dict[str, int], unk: str) -> TokenizerFile:
    is_cased = any(t != t.lower() and not re.fullmatch(r"\[.+\]|<.+>", t) for t in ids)
    processor = None
    if "[CLS]" in ids and "[SEP]" in ids:
        processor = BertProcessing(cls=("[CLS]", ids["[CLS]"]), sep=("[SEP]", ids["[SEP]"]))
    return TokenizerFile(
        normalizer=BertNormalizer(lowercase=not is_cased, strip_accents=None),
        pre_tokenizer=SpaceSplit(type="BertPreTokenizer"),
        post_processor=processor,
        decoder=decoders.WordPiece(cleanup=True),
        model=WordPiece(vocab=ids, unk_token=unk),
    )
