"""vocab.json or vocab.txt, perhaps with merges.txt. The pipeline is inferred from the tokens."""

import re

from tokbuild.diagnostics import TokbuildError
from tokbuild.formats.read.draft import Draft, ReadOptions
from tokbuild.formats.read.file_faults import in_files
from tokbuild.formats.read.tokenizer_files import MERGES, Files, main_file
from tokbuild.formats.read.vocab_files import scan_merges, scan_vocab
from tokbuild.formats.read.wrapper_config import USUAL_ROLES
from tokbuild.schema import decoders
from tokbuild.schema.added_tokens import AddedToken
from tokbuild.schema.models import BPE, Merge, WordPiece
from tokbuild.schema.normalizers import BertNormalizer
from tokbuild.schema.post_processors import BertProcessing
from tokbuild.schema.pre_tokenizers import ByteLevel, SpaceSplit
from tokbuild.schema.spelling import BYTE_CHARACTERS
from tokbuild.schema.tokenizer_file import TokenizerFile


def read(files: Files, options: ReadOptions) -> Draft:
    vocab = scan_vocab(path := main_file(files))
    ids = vocab.ids
    merges = scan_merges(files[MERGES], ids) if MERGES in files else None
    unk = next((token for token in USUAL_ROLES["unk"] if token in ids), None)
    if merges:
        file = _bpe(ids, merges.pairs, unk)
    elif unk and any(token.startswith("##") for token in ids):
        file = _bert(ids, unk)
    else:
        raise TokbuildError.of(
            f"`{path}` has no merges.txt beside it, and is not a BERT vocabulary",
            f"say in a recipe what it is: `model: {{type: BPE, vocab: {path.name}}}`",
        )
    usual = {token for tokens in USUAL_ROLES.values() for token in tokens if token in ids}
    added = [AddedToken(id=ids[t], content=t, special=True) for t in ids if t in usual]
    faults = vocab.faults + (merges.faults if merges else [])
    return Draft(file.replace(added_tokens=added), in_files(vocab, merges), guesses=faults)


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
