"""Small existing tokenizers of each kind, trained by the libraries themselves."""

import io
import json
import lzma
from collections import Counter
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from tests.words import word_counts
from tokbuild.formats.read.draft import ReadOptions
from tokbuild.formats.read.importing import find_tokenizer, import_tokenizer
from tokbuild.formats.read.json_text import JsonText
from tokbuild.formats.read.tokenizer_json import read_draft
from tokbuild.schema.component import Trait
from tokbuild.schema.spelling import unspell_bytes

DATA = Path(__file__).parents[1] / "recipes" / "data"
KINDS = ["byte_level", "llama2", "wordpiece", "unigram", "wordlevel", "affixed"]


@cache
def lines(name, count=400):
    with lzma.open(DATA / f"{name}-test.txt.xz", "rt", encoding="utf-8") as file:
        return [line.rstrip("\n") for line, _ in zip(file, range(count), strict=False)]


@cache
def base_json(kind):
    """English, with the added token `<eos>` outside the model's vocabulary."""
    options = {"vocab_size": 600, "special_tokens": ["<unk>"], "show_progress": False}
    model, trainer, split, decoder = {
        "byte_level": lambda: (
            models.BPE(),
            trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options),
            pre_tokenizers.ByteLevel(add_prefix_space=False),
            decoders.ByteLevel(),
        ),
        "llama2": lambda: (
            models.BPE(unk_token="<unk>", byte_fallback=True),
            trainers.BpeTrainer(**options),
            pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]),
            decoders.Sequence(
                [
                    decoders.Replace("▁", " "),
                    decoders.ByteFallback(),
                    decoders.Fuse(),
                    decoders.Strip(left=1),
                ]
            ),
        ),
        "wordpiece": lambda: (
            models.WordPiece(unk_token="<unk>"),
            trainers.WordPieceTrainer(**options),
            pre_tokenizers.BertPreTokenizer(),
            decoders.WordPiece(),
        ),
        "unigram": lambda: (
            models.Unigram(),
            trainers.UnigramTrainer(unk_token="<unk>", **options),
            pre_tokenizers.Metaspace(),
            decoders.Metaspace(),
        ),
        "wordlevel": lambda: (
            models.WordLevel(unk_token="<unk>"),
            trainers.WordLevelTrainer(**options),
            pre_tokenizers.Whitespace(),
            None,
        ),
        "affixed": lambda: (
            models.BPE(unk_token="<unk>"),
            trainers.BpeTrainer(
                continuing_subword_prefix="##", end_of_word_suffix="</w>", **options
            ),
            pre_tokenizers.Whitespace(),
            None,
        ),
    }[kind]()
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer, tokenizer.decoder = split, decoder
    tokenizer.train_from_iterator(lines("english"), trainer)
    if kind == "llama2":  # words are split while training only
        data = json.loads(tokenizer.to_str())
        vocab = data["model"]["vocab"]
        vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
        tokenizer = Tokenizer.from_str(json.dumps(data | {"pre_tokenizer": None}))
        steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.add_special_tokens(["<eos>"])
    return tokenizer.to_str()


def draft_of(data):
    text = data if isinstance(data, str) else json.dumps(data, indent=1)
    return read_draft(JsonText(Path("tokenizer.json"), text))


def base_file(kind):
    return draft_of(base_json(kind)).file


def counted(file, texts):
    words = Counter(word for text in texts for word in file.words(text))
    return word_counts(words, file.has(Trait.RESPELLS_BYTES))


def ids(tokenizer, texts):
    return [encoding.ids for encoding in tokenizer.encode_batch(texts)]


def token_count(tokenizer, texts):
    return sum(map(len, ids(tokenizer, texts)))


TEXTS = [*lines("english")[:60], *lines("greek")[:10], " A  b\tÉ 123456 ", "a\n\n1. b \n", ""]


def write(folder, **files):
    """`vocab_json=...` writes vocab.json; what is not text is written as JSON."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / ".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")
    return folder


def imported(source, **options):
    return import_tokenizer(find_tokenizer(source, options=ReadOptions(**options)))


def ids_read(source, texts=TEXTS, **options):
    return ids(imported(source, **options).definition.file.runtime(), texts)


@cache
def byte_tokens():
    """All bytes, then the byte-level base's merged tokens, then some that span a missed cut."""
    merged = [unspell_bytes(left + right) for left, right in base_file("byte_level").model.merges]
    more = [b"12", b"34", b"123", b"456", b" \n"]
    return list(dict.fromkeys([*(bytes([byte]) for byte in range(256)), *merged, *more]))


@cache
def sentencepiece_model(model_type="bpe"):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines("english")),
        model_writer=(model := io.BytesIO()),
        model_type=model_type,
        vocab_size=700,
        byte_fallback=True,
        pad_id=3,
        user_defined_symbols=["<tag>", "\n"],
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()
