"""Small tokenizers, trained by the library, for the tests of the review commands."""

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from tokbuild.schema.tokenizer_file import TokenizerFile

LINES = [
    "Αυτό είναι ένα μικρό κείμενο, και είναι για δοκιμή.",
    "Το κείμενο είναι μικρό και αυτό είναι καλό.",
    "This is a small text, and this is what it is for.",
    "Tokens that are seen often get merged, 12 or 2024 times.",
    "Ένα token είναι ένα κομμάτι από text.",
]
HOSTILE = ["<script>alert(1)</script>", "a|b", "`x``", "=1+1", "\x1b[31m", "[red]", "\\|", "\x9b2J"]


def byte_bpe(size=330, lines=LINES, special=("<s>", "</s>"), **parts):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    return trained(tokenizer, trainers.BpeTrainer, size, lines, special, options, parts)


def char_bpe(size=120, lines=LINES, affixes=None, **parts):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    return trained(tokenizer, trainers.BpeTrainer, size, lines, ["<unk>"], affixes or {}, parts)


def unigram(size=90):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    options = {"unk_token": "<unk>"}
    return trained(tokenizer, trainers.UnigramTrainer, size, LINES, ["<unk>"], options, {})


def trained(tokenizer, kind, size, lines, special, options, parts):
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    trainer = kind(vocab_size=size, special_tokens=list(special), show_progress=False, **options)
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def file_of(tokenizer):
    return TokenizerFile.model_validate_json(tokenizer.to_str())


def saved(tokenizer, path):
    tokenizer.save(str(path))
    return path
