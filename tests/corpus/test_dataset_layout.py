"""A split's files are those that the `datasets` library would read, in its order."""

import random

import datasets
import pytest

from tests.corpus.samples import content_of
from tests.corpus.test_signatures import zipped
from tokbuild.diagnostics import TokbuildError

NAMES = [
    "train.csv", "my-train.csv", "training_2.csv", "pretrain.csv", "dev.csv", "a_valid.csv",
    "test-1.csv", "contest.csv", "x.csv", "train/b.csv", "train/a.csv", "el/train/z.csv",
    "el/eval_set/z.csv", "el/x.csv", "my test/x.csv", "__old__/train.csv", ".git/test.csv",
    "data/train-00000-of-00002.csv", "data/train-00001-of-00002-ab.csv",
    "data/extra-00000-of-00001.csv", "data/val.csv",
]  # fmt: skip
CARDS = [
    "configs: [{config_name: a, data_files: 'el/**'}]",
    "configs: [{config_name: a, data_files: ['**/train*', x.csv]}]",
    "configs: [{config_name: a, data_dir: el}, {config_name: b, data_dir: data, default: true}]",
    "configs: [{config_name: default, data_files: [{split: one, path: '*.csv'},"
    " {split: two, path: ['data/train-*', 'train/[a]?csv']}]}, {config_name: b, data_dir: el}]",
]


def assert_same_files(opened, folder, **options):
    builder = datasets.load_dataset_builder(str(folder), cache_dir=folder / ".cache", **options)
    for split, paths in builder.config.data_files.items():
        ours = opened(dataset=".", split=str(split), **options).selection.files
        assert [file.path for file in ours] == list(dict.fromkeys(paths))


@pytest.mark.parametrize("seed", range(12))
def test_splits_from_names(opened, tmp_path, seed):
    draw = random.Random(seed)
    names = ["x.csv", *draw.sample(NAMES[: draw.choice([9, 17, 21])], 5)]
    opened(dict.fromkeys([*names, "README.md", "LICENSE"], "text\na\n"))
    assert_same_files(opened, tmp_path)


@pytest.mark.parametrize("card", CARDS)
def test_splits_from_the_card(opened, tmp_path, card):
    opened(dict.fromkeys(NAMES, "text\na\n") | {"README.md": f"---\n{card}\n---\nAbout"})
    assert_same_files(opened, tmp_path)


@pytest.mark.parametrize(
    "options", [{"data_dir": "el"}, {"data_files": ["x.csv", "train/*"]}, {"data_files": "**/z*"}]
)
def test_a_chosen_folder_or_files(opened, tmp_path, options):
    opened(dict.fromkeys(NAMES, "text\na\n"))
    assert_same_files(opened, tmp_path, **options)


def test_the_card_may_say_how_files_are_read(read):
    card = "---\nconfigs:\n- {config_name: default, data_files: '*', %s}\n---"
    text = {"t/README.md": card % "sample_by: paragraph", "t/a.txt": "a\nb\n\nc"}
    assert read(text, dataset="t", column="text") == ["a\nb", "c"]
    assert read(dataset="t", sample_by="line") == ["a", "b", "c"]
    nested = {"j/README.md": card % "field: data", "j/a.json": '{"data": [{"text": "a"}]}'}
    assert read(nested, dataset="j") == ["a"]


def test_only_the_main_format_is_read_and_the_rest_is_counted(opened, read):
    rows = content_of([{"text": "spoken"}], "csv")
    files = {"metadata.csv": rows, "1.wav": "RIFF", "2.wav": "RIFF"}
    assert read(files, dataset=".") == ["spoken"]
    assert opened(dataset=".").selection.passed_over == {".wav": 2}


def test_files_in_a_zip_archive(read):
    assert read({"train.zip": zipped("inner/a.txt")}, dataset=".") == ["text"]


@pytest.mark.parametrize(
    ("files", "options", "fault"),
    [
        ({"d/d.py": "", "d/a.csv": "text\na"}, {}, "(?s)script `d.py`.*`data_files`"),
        ({"d/1.xml": "x", "d/2.xml": "x", "d/LICENSE.txt": "x"}, {}, r"(?s)`\.xml`.*`data_files`"),
        ({"d/el/a.txt": "x"}, {"data_dir": "en"}, "(?s)no file that matches.*`el`"),
        ({"d/a.txt": "x"}, {"data_files": ["a.txt", "b*"]}, r"no file that matches `b\*`"),
        ({"d/a.txt": "x", "b.txt": "x"}, {"data_files": "../b.txt"}, "no file that matches"),
        ({"d/a.txt": "x"}, {"config": "el"}, "`data_dir`"),
        ({"d/README.md": "---\nconfigs: [3]\n---"}, {}, "cannot read the card"),
        ({"d/state.json": "{}"}, {}, "save it again"),
    ],
)
def test_refusals(read, files, options, fault):
    with pytest.raises(TokbuildError, match=fault):
        read(files, dataset="d", **options)
