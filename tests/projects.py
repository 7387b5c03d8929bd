"""A throwaway project with one recipe and one corpus."""

import base64
import json
import struct
import textwrap

import pytest

import tokbuild
from tokbuild.recipe.checking import read_recipe
from tokbuild.recipe.job import Job

TEXT = """\
hello world, hello there: the world says hello to the other worlds.
Αυτό είναι ένα παράδειγμα, και αυτό είναι ένα άλλο παράδειγμα.
a b ab ba abc 12 123 2024 café do not stop.
"""
SMALL = "trainer: {vocab_size: 2000, allow_smaller: true}\n"
BYTE_LEVEL = "pre_tokenizer: ByteLevel\nmodel: BPE\n"


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.recipe = folder / "mine.yaml"
        self.bundle = folder / "build" / "mine"

    def write(self, body, text=TEXT):
        """`corpus` and `trainer` are added after `body`, unless it has its own or a vocabulary."""
        body = textwrap.dedent(body).strip("\n") + "\n"
        (self.folder / "text.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        body += "corpus: text.txt\n" * ("corpus:" not in body)
        body += SMALL * all(key not in body for key in ("trainer:", "vocab:", "base:"))
        self.recipe.write_text(body, encoding="utf-8")
        return self.recipe

    def train(self, body, text=TEXT, **options):
        return tokbuild.train(self.write(body, text), **options)

    def build(self, body=None, text=TEXT, **options):
        recipe = self.write(body, text) if body else self.recipe
        return tokbuild.build(recipe, self.bundle.parent, **options)

    def faults(self, body):
        """What `check` says, which must be something."""
        with pytest.raises(tokbuild.TokbuildError) as raised:
            Job(read_recipe(self.write(body))).plan  # noqa: B018
        return raised.value.diagnostics

    def refusal(self, body, text=TEXT):
        """The message of a build that must fail and leave nothing behind."""
        with pytest.raises(tokbuild.TokbuildError) as raised:
            self.build(body, text)
        assert not self.bundle.exists()
        assert not self.recipe.with_suffix(".lock").exists()
        return str(raised.value)

    def written(self, name="tokenizer.json"):
        return json.loads((self.bundle / name).read_bytes())


def round_trip(tokenizer, text):
    ids = tokenizer.encode(text, add_special_tokens=False).ids
    return tokenizer.decode(ids, skip_special_tokens=False)


def charsmap(letter, replacement):
    """The smallest table for `Precompiled`: it rewrites one ASCII letter."""
    units = [0] * 512
    units[0] = 256 << 10
    units[256 ^ ord(letter)] = (ord(letter) ^ 255) << 10 | 0x100 | ord(letter)
    units[511] = 1 << 31
    table = struct.pack("<513I", 4 * len(units), *units) + replacement.encode() + b"\0"
    return base64.b64encode(table).decode()
