"""Whether each template of `tokbuild init` gives the same ids in each runtime that can hold it.

python benchmarks/runtimes.py --corpora DIR [--templates NAME...] [--bytes N]

Each template is trained on a part of every *.txt file in DIR and DIR/parallel, so that it has
merges in all their scripts. It is then compared on each file's first N bytes (0: all of it), as
lines and as one document, on the awkward texts, and on the text of every token.
"""

import argparse
from pathlib import Path

import yaml
from timing import print_row, print_table

from tokbuild import Recipe, TokbuildError, builder
from tokbuild.formats.export.checked import compare_ids, converted, obstacles_to
from tokbuild.formats.export.registry import FORMAT_OF_RUNTIME
from tokbuild.recipe.job import Job
from tokbuild.recipe.starters import TEMPLATES
from tokbuild.schema.wrapper import Definition

TRAINING_BYTES = 100_000  # of each file


def start_of(path: Path, size: int) -> str:
    with path.open("rb") as file:
        return file.read(size or -1).decode(errors="ignore")


def trained(template: str, documents: list[str]) -> Definition:
    data = yaml.safe_load(TEMPLATES[template].read_bytes())
    if "trainer" not in data:
        return builder.train(Job(Recipe.model_validate(data)))
    data["trainer"] |= {"vocab_size": 32_000, "allow_smaller": True}
    return builder.train(Job(Recipe.model_validate(data), texts=documents))


def outcome(format: str, definition: Definition, documents: list[str]) -> str:
    if obstacle := next(obstacles_to(format, definition), None):
        return f"refused: {obstacle.reason}"
    loaded = converted(format, definition, Path("unwritten")).loaded
    if loaded is None:
        return "not run"
    try:
        count = compare_ids(format, loaded, [])
    except TokbuildError as error:
        return f"FAILED: {error.diagnostics[0].message}"
    reference, separator = loaded.reference.plain_runtime(), loaded.separator
    for document in documents:  # one at a time, as the library needs much memory for each
        lines = document.split("\n")
        count += len(lines) + 1
        if separator:  # a special token parts the lines, so that one call takes many
            lines = [separator.join(lines[at : at + 2000]) for at in range(0, len(lines), 2000)]
        for texts in (lines, [document]):
            expected = reference.encode_batch_fast(texts, add_special_tokens=False)
            for text, encoding, ids in zip(texts, expected, loaded.encode(texts), strict=True):
                if ids != encoding.ids:
                    return f"FAILED: on the text that starts with {text[:60]!r}"
    return f"same ids on {count:,} texts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--templates", nargs="+", default=list(TEMPLATES), choices=TEMPLATES)
    parser.add_argument("--runtimes", nargs="+", default=list(FORMAT_OF_RUNTIME))
    parser.add_argument("--bytes", type=int, default=10_000)
    options = parser.parse_args()
    paths = sorted([*options.corpora.glob("*.txt"), *options.corpora.glob("parallel/*.txt")])
    documents = [start_of(path, options.bytes) for path in paths]
    print(f"{len(paths)} files, {sum(len(d.encode()) for d in documents) / 1e6:.1f} MB\n")
    print_table(["template", "runtime", "outcome"])
    has_failed = False
    for template in options.templates:
        definition = trained(template, [start_of(path, TRAINING_BYTES) for path in paths])
        for runtime in options.runtimes:
            result = outcome(FORMAT_OF_RUNTIME[runtime], definition, documents)
            has_failed |= result.startswith("FAILED")
            print_row([template, runtime, result])
    raise SystemExit(has_failed)


if __name__ == "__main__":
    main()
