"""What adapting a real model costs: in loss, in exactness, in time and in memory.

python benchmarks/adapting.py --corpora DIR memory      # under two minutes
python benchmarks/adapting.py --corpora DIR precision
python benchmarks/adapting.py --corpora DIR loss
python benchmarks/adapting.py --corpora DIR shuffle
python benchmarks/adapting.py --corpora DIR scale

DIR holds english.txt, spanish.txt, greek.txt and large/multi.txt, with a document a line.
"""

import argparse
import json
import math
import random
import sys
import tempfile
import time
from pathlib import Path

from timing import print_row, print_table, time_process

GPT2, SMOL = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
BART, T5, BERT = "facebook/bart-large-cnn", "google-t5/t5-small", "google-bert/bert-base-uncased"
TOKBUILD = [sys.executable, "-c", "from tokbuild.cli.app import main; main()"]
PROMPT = (
    "The mayor said on Monday that the new bridge over the river will open in the spring. "
    "Work on it began three years ago, and has taken longer than the council hoped."
)


def build(folder, name, **recipe):
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(recipe))
    time_process([*TOKBUILD, "build", path, "--out", folder])
    return folder / name


def adapt(model, tokenizer, out, *options):
    return time_process([*TOKBUILD, "adapt", model, tokenizer, "--out", out, *options])


def split(corpus, folder, size):
    """The first 90% of the lines as a file, and `size` bytes of long lines from all of the rest."""
    lines = corpus.read_text(encoding="utf-8").split("\n")
    cut, training = len(lines) * 9 // 10, folder / corpus.name
    training.write_text("\n".join(lines[:cut]), encoding="utf-8")
    long = [line for line in lines[cut:] if 200 <= len(line.encode()) <= 1000]
    return str(training), long[:: max(1, len("".join(long).encode()) // size)]


def bits_per_byte(name, tokenizer_name, lines, resize=False):
    """Each line alone after the begin token, in single precision, with no code of tokbuild's."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tokenizer_name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    if resize:
        torch.manual_seed(0)
        model.resize_token_embeddings(len(tokenizer))
    nats = 0.0
    for line in lines:
        ids = [tokenizer.bos_token_id, *tokenizer.encode(line, add_special_tokens=False)]
        with torch.no_grad():
            nats += model(torch.tensor([ids]), labels=torch.tensor([ids])).loss * (len(ids) - 1)
    return float(nats) / math.log(2) / len("".join(lines).encode())


def with_greek(folder, corpora, model):
    corpus = str(corpora / "greek.txt")
    return build(folder, "greek", base=model, corpus=corpus, extend={"new_tokens": 2000})


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.glob("*.safetensors")) / 1e6


def memory(folder, corpora):
    imports = time_process([sys.executable, "-c", "from transformers import GPT2LMHeadModel"])
    print(f"Importing torch and transformers takes {imports.megabytes:,.0f} MB.\n")
    print_table(["Model", "Weights", "Peak", "Beyond the imports", "1.2x the weights + 500 MB"])
    for model in (GPT2, SMOL, BART):
        peak = adapt(model, with_greek(folder, corpora, model), folder / "adapted").megabytes
        size = megabytes(folder / "adapted")
        figures = size, peak, peak - imports.megabytes, 1.2 * size + 500
        print_row([model, *(f"{figure:,.0f} MB" for figure in figures)])


def precision(folder, corpora):
    """The same model with a corpus, saved in each type."""
    bundle = with_greek(folder, corpora, SMOL)
    print_table(["Weights", "adapt --corpus"])
    for dtype in ("bfloat16", "float32"):
        save = (
            "import sys, transformers as t; name, dtype, out = sys.argv[1:];"
            "t.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).save_pretrained(out)"
        )
        time_process([sys.executable, "-c", save, SMOL, dtype, folder / dtype])
        options = "--old-tokenizer", SMOL, "--corpus", corpora / "greek.txt"
        print_row([dtype, adapt(folder / dtype, bundle, folder / "adapted", *options)])


def loss(folder, corpora):
    texts = {
        "English": split(corpora / "english.txt", folder, 20_000),
        "Spanish": split(corpora / "spanish.txt", folder, 20_000),
        "Greek": split(corpora / "greek.txt", folder, 10_000),
    }
    cases = [
        (GPT2, "fresh 16,000", ["English"], {"trainer": {"vocab_size": 16_000}}),
        (GPT2, "+2,000 Spanish", ["Spanish", "English"], {"extend": {"new_tokens": 2000}}),
        (SMOL, "+2,000 Greek", ["Greek"], {"extend": {"new_tokens": 2000}}),
    ]
    print_table(["Model", "Tokenizer", "No corpus", "With corpus"])
    for model, label, (name, *_), job in cases:
        corpus = texts[name][0]
        bundle = build(folder, name, base=model, corpus=corpus, **job)
        plain = adapt(model, bundle, folder / f"{name}-plain")
        print_row(
            [model, label, plain, adapt(model, bundle, folder / f"{name}-fit", "--corpus", corpus)]
        )
    print_table(["Model", "Tokenizer", "Text", "Original", "Resized", "No corpus", "With corpus"])
    originals = {}
    for model, label, languages, _ in cases:
        bundle = folder / languages[0]
        for language in languages:
            lines = texts[language][1]
            if (model, language) not in originals:
                originals[model, language] = bits_per_byte(model, model, lines)
            before = originals[model, language]
            figures = [bits_per_byte(model, bundle, lines, resize=True)]
            figures += [bits_per_byte(f"{bundle}-{how}", bundle, lines) for how in ("plain", "fit")]
            cells = [f"{bits:.3f} ({bits / before - 1:+.1%})" for bits in figures]
            print_row([model, label, language, f"{before:.3f}", *cells])


def write_shuffled(model, folder):
    """Save the model's tokenizer with other ids, and give each old id's new one."""
    from tokbuild.loading import open_tokenizer
    from tokbuild.schema.models import Unigram
    from tokbuild.schema.wrapper import Definition

    own = open_tokenizer(model)
    ids, vocabulary = own.file.token_ids(), own.file.model
    tokens = random.Random(0).sample(sorted(ids), len(ids))
    new_ids = {token: index for index, token in enumerate(tokens)}
    if isinstance(vocabulary, Unigram):
        scores = dict(vocabulary.vocab)
        pieces = [(token, scores.get(token, 0.0)) for token in tokens]
        vocabulary = vocabulary.replace(vocab=pieces, unk_id=new_ids[vocabulary.unk_token])
    else:
        vocabulary = vocabulary.replace(vocab=new_ids)
    folder.mkdir()
    for name, text in Definition(own.file.with_model(vocabulary), own.wrapper).files().items():
        (folder / name).write_text(text, encoding="utf-8")
    return [new_ids[token] for token in sorted(ids, key=ids.get)]


def behaviour(name):
    import torch
    import transformers

    config = transformers.AutoConfig.from_pretrained(name)
    model = getattr(transformers, config.architectures[0]).from_pretrained(
        name, dtype=torch.float32
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = torch.tensor([tokenizer.encode(PROMPT)])
    with torch.no_grad():
        logits = model(ids, labels=ids).logits[0]
    if not model.can_generate():
        return logits, tokenizer.decode(logits.argmax(1))
    options = {"max_new_tokens": 20, "min_length": 0, "num_beams": 1, "do_sample": False}
    return logits, tokenizer.decode(
        model.generate(ids, **options)[0], clean_up_tokenization_spaces=False
    )


def shuffle(folder, _):
    models = [GPT2, SMOL, BART, T5, BERT]
    orders = [write_shuffled(model, folder / f"{n}-ids") for n, model in enumerate(models)]
    runs = [adapt(model, folder / f"{n}-ids", folder / str(n)) for n, model in enumerate(models)]
    print_table(["Model", "Largest logit difference", "Same greedy text", "Command", "Weights"])
    for n, (model, order, run) in enumerate(zip(models, orders, runs, strict=True)):
        (before, text), (after, moved_text) = behaviour(model), behaviour(folder / str(n))
        order = order[: before.shape[1]]
        difference = (after[:, order] - before[:, : len(order)]).abs().max()
        size = f"{megabytes(folder / str(n)):,.0f} MB"
        print_row([model, f"{difference:.1g}", text == moved_text, run, size])


def scale(folder, corpora):
    from tokbuild.loading import open_tokenizer
    from tokbuild.transplant.planning.token_matching import match
    from tokbuild.transplant.planning.vocabulary_index import VocabularyIndex

    print_table(["Old tokenizer", "New tokens", "Composed", "CPU seconds"])
    for size in (12_800, 128_000):
        job = {
            "base": GPT2,
            "corpus": str(corpora / "large/multi.txt"),
            "trainer": {"vocab_size": size},
        }
        new = open_tokenizer(build(folder, f"fresh{size}", **job))
        for model in (GPT2, T5, BERT):
            old, start = open_tokenizer(model), time.process_time()
            before = VocabularyIndex(old.file)
            composed = match(before, VocabularyIndex(new.file), {}, {}, before.size).composed
            print_row(
                [model, f"{size:,}", f"{len(composed):,}", f"{time.process_time() - start:.1f}"]
            )


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (memory, precision, loss, shuffle, scale)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--corpora", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        jobs[arguments.job](Path(temporary), arguments.corpora.resolve())
