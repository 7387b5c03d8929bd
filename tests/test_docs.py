"""The manual's examples, run page by page in a copy of recipes/.

- `sh` and `console` blocks run; in a `console` block the output shown must appear, timings aside.
- A `yaml` block with `model` or `base` is built, and any other part of a recipe is validated.
  One with a comment line like `# mine.yaml` is saved instead, for the commands that follow it.
- `python` blocks run, and a literal in a comment after an expression must be its value.
- A block with a comment line like `# Needs the Hub and a cluster.` is only parsed. To run it as
  well, list what is at hand: `DOCS_AT_HAND="the Hub, a cluster" pytest tests/test_docs.py`.
"""

import ast
import functools
import glob
import os
import re
import shlex
import shutil
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer
import yaml
from markdown_it import MarkdownIt

import tokbuild
from tokbuild.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
SHIPPED = {recipe.stem for recipe in ROOT.glob("recipes/*.yaml")}
LIST_SEPARATOR = re.compile(r", | and ")
AT_HAND = set(LIST_SEPARATOR.split(os.environ.get("DOCS_AT_HAND", "")))
SETUP_PROGRAMS = {"pip", "uv", "pipx", "git", "make", "python", "python3", "source", ".", "export"}


@functools.cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def commands_in(script):
    """The words of each command in a shell script."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        yield from (list(run) for is_and, run in groupby(words, "&&".__eq__) if not is_and)


def parse_only(words):
    """Hold a command against the real option parser."""
    if words[0] == "tokbuild" and not words[1].startswith("-"):
        end = next((i for i, word in enumerate(words) if word in (">", "|")), None)
        typer.main.get_command(app).commands[words[1]].make_context(words[1], words[2:end])


class Reader:
    """Follows a page from top to bottom, with a method for each language."""

    def __init__(self, cli):
        self.cli, self.names = cli, {"__name__": "example"}

    def run(self, words, is_fault=False):
        if words[0] == "cd":
            if words[1] != "tokbuild":  # the clone, where every page starts
                os.chdir(words[1])
            return ""
        if words[0] in SETUP_PROGRAMS:
            assert all((ROOT / w).exists() for w in words if w.startswith("benchmarks/"))
            return ""
        assert words[0] == "tokbuild", f"cannot run `{words[0]}`: say what the block needs"
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        done = self.cli(*(w for word in words[1:] for w in sorted(glob.glob(word)) or [word]))
        assert done.exit_code == int(is_fault), done.output
        if target:
            Path(target).write_text(done.stdout, encoding="utf-8")
        return done.output

    def sh(self, text, can_run):
        for words in commands_in(text):
            (self.run if can_run else parse_only)(words)

    bash = sh

    def console(self, text, can_run):
        for entry in re.split(r"(?m)^\w*\$ ", text.replace("\\\n", " "))[1:]:
            command, *shown = entry.splitlines()
            if not can_run:
                self.sh(command, can_run)
                continue
            is_fault = any(line.startswith("error:") for line in shown)
            output = "".join(self.run(words, is_fault) for words in commands_in(command))
            for line in shown:
                if not re.search(r"\d s\b|^Compiling", line):
                    for part in line.split("..."):
                        assert " ".join(part.split()) in " ".join(output.split()), output

    def yaml(self, text, can_run):
        data = yaml.safe_load(text) or {}
        if data.keys() & {"jobs", "repos"}:  # settings for GitHub or pre-commit
            self.sh("\n".join(re.findall(r"run: (tokbuild .*)", text)), can_run=False)
            hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
            assert set(re.findall(r"id: (tokbuild\S+)", text)) <= {hook["id"] for hook in hooks}
            return
        tokbuild.Recipe.model_validate(data)
        if name := re.search(r"(?m)^# (\S+\.yaml)$", text):
            Path(name[1]).write_text(text, encoding="utf-8")
        elif can_run and data.keys() & {"model", "base"}:
            Path("example.yaml").write_text(text, encoding="utf-8")
            self.run(["tokbuild", "build", "example.yaml"])

    def python(self, text, can_run):
        statements = ast.parse(text).body
        assert set(re.findall(r"\btokbuild\.(\w+)", text)) <= set(dir(tokbuild) + tokbuild.__all__)
        for statement in statements if can_run else []:
            source = ast.unparse(statement)
            comment = text.splitlines()[statement.end_lineno - 1].partition("  # ")[2]
            if isinstance(statement, ast.Expr) and re.match(r"[\['\"(\d]", comment):
                assert eval(source, self.names) == ast.literal_eval(comment)
            else:
                exec(source, self.names)


@pytest.fixture(scope="module")
def bundle_of(tmp_path_factory):
    folder = shutil.copytree(ROOT / "recipes", tmp_path_factory.mktemp("docs") / "recipes")
    return functools.cache(lambda name: tokbuild.build(folder / f"{name}.yaml", folder).path)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_work(page, cli, bundle_of, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "recipes", tmp_path / "recipes")
    monkeypatch.chdir(tmp_path)
    if "the Hub" not in AT_HAND:
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    reader = Reader(cli)
    for block in parsed(ROOT / page):
        if block.type != "fence" or block.info in ("", "text", "toml", "diff", "json"):
            continue
        text = block.content
        needs = re.search(r"(?m)^# Needs (.+)\.$", text)
        can_run = not needs or set(LIST_SEPARATOR.split(needs[1])) <= AT_HAND
        try:
            # Pages count on the bundles that `make` leaves in build/.
            for name in set(re.findall(r"build/(\w+)", text)) & SHIPPED:
                if can_run and f"{name}.yaml" not in text and not Path("build", name).exists():
                    shutil.copytree(bundle_of(name), Path("build", name))
            getattr(reader, block.info)(text, can_run)
        except Exception as error:
            error.add_note(f"in the example at {page}:{block.map[0] + 1}")
            raise


def anchors_of(page):
    tokens = parsed(page)
    titles = [
        tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_relative_links_lead_somewhere(page):
    page = ROOT / page
    spans = [span for token in parsed(page) for span in token.children or []]
    links = [span.attrGet("href") or span.attrGet("src") for span in spans]
    broken = []
    for link in links:
        if link and "://" not in link:
            name, _, anchor = unquote(link).partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(link)
    assert broken == []
