import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.review.samples import HOSTILE, LINES, byte_bpe, char_bpe, file_of, saved, unigram
from tokbuild.diagnostics import printable
from tokbuild.measure.comparison import compare_tokenizers
from tokbuild.measure.comparison_tables import overview
from tokbuild.measure.curve import tokens_by_size
from tokbuild.verify.measurement import Sample
from tokbuild.verify.metrics import Meter, measure

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@settings(max_examples=40)
@given(
    lines=st.lists(st.text("abé ", min_size=1, max_size=30), min_size=1, max_size=6),
    affixes=st.sampled_from([{}, {"continuing_subword_prefix": "##"}, {"end_of_word_suffix": "<"}]),
)
def test_the_curve_is_what_the_library_gives_with_fewer_merges(lines, affixes):
    file = file_of(char_bpe(30, lines, affixes))
    meter, model = Meter(file), file.model
    expected = {}
    for kept in range(len(model.merges) + 1):
        made = [{model.product(*pair) for pair in model.merges[:end]} for end in (kept, None)]
        cut = file.replace(model=model.replace(merges=model.merges[:kept]))
        expected[len(model.vocab) - len(made[1] - made[0])] = measure(cut, [*lines, "x"]).tokens
    curve = dict(tokens_by_size(meter, Counter(chain.from_iterable(meter.encode([*lines, "x"])))))
    assert curve == (expected if model.merges else {})


def test_scripts_share_out_every_byte_and_token():
    documents = ["12 είναι, is 字", "— 7 —", *LINES]
    files = {"bytes": file_of(byte_bpe()), "pieces": file_of(unigram())}
    [comparison] = compare_tokenizers(files, Sample("", {"text": documents}), False).corpora
    for result in comparison.results:
        assert list(result.scripts) == ["Greek", "Latin", "Common", "Han"]
        assert sum(part.tokens for part in result.scripts.values()) == result.figures.tokens
        assert sum(part.bytes for part in result.scripts.values()) == result.figures.bytes
    han = comparison.results[0].scripts["Han"]
    assert (han.bytes, han.tokens) == (4, 4)


def test_text_that_vanishes_is_counted():
    lossy = char_bpe(pre_tokenizer=None)
    lossy.model.unk_token = None
    files = {"sound": file_of(byte_bpe()), "lossy": file_of(lossy)}
    compared = compare_tokenizers(files, Sample("", {"text": ["is字字字"]}), curves=False)
    [comparison] = compared.corpora
    assert [result.dropped_rate for result in comparison.results] == [0, 0.6]
    assert "60.00% dropped" in next(overview(compared)).rows[1][2]


def test_a_table_for_each_corpus_and_no_words_where_there_are_none(cli, tmp_path):
    (tmp_path / "spaced.txt").write_text("\n".join(LINES), encoding="utf-8")
    (tmp_path / "han.txt").write_text("没有空格的文字\n", encoding="utf-8")
    tokenizer = byte_bpe()
    words = ["compare", saved(tokenizer, tmp_path / "a.json"), "--corpus", tmp_path / "spaced.txt"]
    spaced, han = cli(*words, "--corpus", tmp_path / "han.txt").stdout.split("han.txt:")
    assert "tokens per word" in spaced
    assert "tokens per word" not in han
    [result] = json.loads(cli(*words, "--json").stdout)["corpora"][0]["results"]
    assert result["figures"]["tokens"] == sum(len(tokenizer.encode(line)) for line in LINES)
    assert result["curve"][-1] == [330, result["figures"]["bytes_per_token"]]
    assert cli(*words, "--max-bytes", "lots").exit_code == 2


def test_a_page_is_drawn_even_if_all_is_unknown(cli, tmp_path):
    (tmp_path / "han.txt").write_text("没有空格的文字", encoding="utf-8")
    words = saved(char_bpe(), tmp_path / "a.json"), "--corpus", tmp_path / "han.txt"
    assert cli("compare", *words, "--html", tmp_path / "page.html").exit_code == 0
    assert "87.50%" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_missing_plotting_library_names_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = cli("compare", "a.json", "--corpus", "a.txt", "--html", tmp_path / "page.html")
    assert result.exit_code == 1
    assert "`plots` extra" in result.stderr


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture
def page(cli, tmp_path):
    hostile = byte_bpe()
    hostile.add_tokens(HOSTILE)
    corpus, page = tmp_path / "<u>text.txt", tmp_path / "page.html"
    corpus.write_text("".join(HOSTILE), encoding="utf-8")
    paths = saved(hostile, tmp_path / "<b>$x^$.json"), saved(char_bpe(), tmp_path / "plain.json")
    result = cli("compare", *paths, "--corpus", corpus, "--html", page)
    assert result.exit_code == 0
    return page


def assert_stays_text(source):
    parsed = Page(source)
    assert not parsed.tags & {"script", "b", "u", "link"}
    assert set(parsed.texts) >= {*map(printable, HOSTILE), "<b>$x^$.json"}
    assert [address[:18] for address in parsed.addresses] == ["data:image/svg+xml"]


def test_the_page_stands_alone(page, tmp_path):
    source = page.read_text(encoding="utf-8")
    assert_stays_text(source)
    assert str(tmp_path) not in source


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")
def test_the_page_in_a_browser(page, tmp_path):
    from matplotlib.image import imread

    quiet = "gpu quic background-networking component-update sync".split()  # noqa: SIM905
    command = [CHROMIUM, "--headless", "--no-first-run", *(f"--disable-{part}" for part in quiet)]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    shot = tmp_path / "page.png"
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1100,800"]
    command += [f"--screenshot={shot}", "--dump-dom", page.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    assert_stays_text(done.stdout)

    pixels = (imread(shot)[:, :, :3] * 255).round().reshape(-1, 3)
    first_colour, first_token = (0x00, 0x72, 0xB2), (0xCF, 0xE4, 0xFF)
    assert (pixels == first_colour).all(axis=1).sum() > 300
    assert (pixels == first_token).all(axis=1).sum() > 500


def test_the_page_does_not_overwrite_the_corpus(cli, tmp_path):
    (corpus := tmp_path / "text.html").write_text("some text")
    words = saved(byte_bpe(), tmp_path / "a.json"), "--corpus", corpus, "--html", corpus
    result = cli("compare", *words)
    assert (result.exit_code, corpus.read_text()) == (1, "some text")
    assert "also an input" in result.stderr
