"""Data sets in folders, and on a mock of the Hub on loopback."""

import gzip
import hashlib
import io
import json
import pickle
import random
import re
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import datasets
import huggingface_hub
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.corpus.samples import content_of, documents_of
from tokbuild.corpus.block import Block
from tokbuild.corpus.held_out import refuse_overlap
from tokbuild.corpus.shard_sampling import ShardHeads
from tokbuild.corpus.source_section import Source
from tokbuild.corpus.sources import open_corpus, open_iterable
from tokbuild.diagnostics import TokbuildError, Unreachable

OLD, NEW = "a" * 40, "b" * 40
CARD = """---
configs:
- config_name: el
  data_files: [{split: train, path: el/train-*}, {split: test, path: el/test-*}]
- config_name: en
  data_files: [{split: train, path: en/train-*}]
---
"""


def parquet(texts):
    sink = io.BytesIO()
    pq.write_table(pa.table({"id": range(len(texts)), "text": texts}), sink)
    return sink.getvalue()


CHATS = [{"messages": [{"content": "hi"}, {"content": "ho", "name": "x"}]}]
NOISE = random.Random(0).randbytes(1_000_000)
SPEECH = [{"text": "said", "audio": {"bytes": NOISE, "path": "a.wav"}}]
ODD_FILES = {
    "odd/chats.jsonl.gz": gzip.compress(content_of(CHATS, "jsonl")),
    "odd/speech.parquet": content_of(SPEECH, "parquet"),
    "odd/wider.parquet": content_of([{"more": 1, "text": "wide"}], "parquet"),
    "odd/cells.csv": b"id,text\n1,None\n2,007\n",
    "odd/long.txt": NOISE.hex("\n", 50).encode(),
}


def repository(test_text):
    shards = {
        f"el/train-{shard:02}.parquet": parquet([f"{shard:02} {row:03}" for row in range(100)])
        for shard in range(24)
    }
    others = {"el/test-0.parquet": parquet([test_text]), "en/train-0.parquet": parquet(["yes"])}
    return {"README.md": CARD.encode(), **shards, **others, **ODD_FILES}


COMMITS = {OLD: repository("old"), NEW: repository("new")}
REVISIONS = {None: NEW, "main": NEW, "v1": OLD, OLD: OLD, NEW: NEW}


class Hub(BaseHTTPRequestHandler):
    """Serves the data set `mock/wiki`, and notes which files are downloaded."""

    downloaded = frozenset()
    bytes_sent = 0
    failures = ()  # each a status and its headers, for the next requests

    def answer(self):
        path = unquote(urlsplit(self.path).path)
        route = re.fullmatch(r"(?:/api)?/datasets/mock/wiki(?:/([\w-]+)/(\w+)/?(.*))?", path)
        if Hub.failures:
            (status, headers), *Hub.failures = Hub.failures
            return self.send(status, {}, headers)
        if "mock/gated" in path:
            return self.send(403, {}, {"X-Error-Code": "GatedRepo"})
        if not route:
            return self.send(404, {}, {"X-Error-Code": "RepoNotFound"})
        action, revision, name = route.groups()
        if not (commit := REVISIONS.get(revision)):
            return self.send(404, {}, {"X-Error-Code": "RevisionNotFound"})
        files = COMMITS[commit]
        entries = [{"type": "directory", "path": folder, "oid": "0"} for folder in ("el", "en")] + [
            {"type": "file", "path": one, "size": len(files[one]), "oid": "0"} for one in files
        ]
        if action == "tree":
            below = [entry for entry in entries if entry["path"].startswith(name and f"{name}/")]
            deep = "recursive=true" in self.path.lower()
            return self.send(
                200, [e for e in below if deep or "/" not in e["path"][len(name) + 1 :]]
            )
        if action != "resolve":
            siblings = [{"rfilename": one} for one in files]
            return self.send(200, {"id": "mock/wiki", "sha": commit, "siblings": siblings})
        if name not in files:
            return self.send(404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = files[name]
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()}
        if self.command == "GET":
            Hub.downloaded |= {name}
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""):
            return self.send(206, content[int(span[1]) : int(span[2]) + 1], headers)
        return self.send(200, content, headers)

    def send(self, status, body, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        Hub.bytes_sent += len(body)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *details):
        pass


def loopback_only(look_up, host, *details, **options):
    assert host == "127.0.0.1"
    return look_up(host, *details, **options)


@pytest.fixture(scope="module", autouse=True)
def hub(tmp_path_factory):
    """The client reads its settings on import, so the settings themselves are replaced."""
    home = tmp_path_factory.mktemp("hub")
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        address = f"http://127.0.0.1:{server.server_port}"
        constants = huggingface_hub.constants
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(socket, "getaddrinfo", partial(loopback_only, socket.getaddrinfo))
        template = re.sub("^.*?//[^/]+", address, constants.HUGGINGFACE_CO_URL_TEMPLATE)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        patch.setattr(constants, "ENDPOINT", address)
        patch.setattr(constants, "HF_HUB_CACHE", str(home))
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield
        server.shutdown()


@pytest.fixture(autouse=True)
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKBUILD_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr(Hub, "failures", ())
    monkeypatch.setattr("time.sleep", lambda seconds: None)


def pinned(root, commit):
    source = Source(dataset="mock/wiki", config="el", split="test")
    return open_corpus([source], root, pins={"mock/wiki": commit})[0]


def test_no_other_commit_stands_in_for_the_pinned_one(tmp_path, monkeypatch):
    assert documents_of(pinned(tmp_path, OLD)) == ["old"]
    Hub.failures = [(503, {})] * 99
    with pytest.raises(Unreachable, match="status 503"):
        documents_of(pinned(tmp_path, NEW))
    with monkeypatch.context() as offline:
        offline.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(Unreachable, match="cannot be reached"):
            pinned(tmp_path, NEW).sample(100)
        assert pinned(tmp_path, OLD).kinds() == {".parquet": 1}
    Hub.failures = [(503, {})]
    assert documents_of(pinned(tmp_path, NEW)) == ["new"]


def test_a_folder_of_that_name_in_the_working_folder_is_not_read(tmp_path, monkeypatch, opened):
    opened({"elsewhere/mock/wiki/test.txt": "local"})
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert documents_of(pinned(tmp_path, NEW)) == ["new"]


@pytest.mark.parametrize(
    ("names", "column", "expected"),
    [
        (["odd/chats.jsonl.gz"], "messages.content", ["hi", "ho"]),
        (["odd/speech.parquet", "odd/wider.parquet"], "text", ["said", "wide"]),
        (["odd/speech.parquet"], "audio.path", ["a.wav"]),
        (["odd/cells.csv"], "text", ["None", "007"]),
    ],
)
def test_only_the_chosen_columns_are_read_and_as_under_files(read, names, column, expected):
    Hub.bytes_sent = 0
    assert read(dataset="mock/wiki", data_files=names, column=column) == expected
    assert Hub.bytes_sent < len(NOISE) / 5
    assert read(ODD_FILES, files=names, column=column) == expected


def test_a_file_that_takes_many_requests(read):
    expected = ODD_FILES["odd/long.txt"].decode().split()
    assert read(dataset="mock/wiki", data_dir="odd", data_files="*.txt") == expected


def test_a_rate_limit_is_waited_out(opened, monkeypatch):
    monkeypatch.setattr("time.sleep", (pauses := []).append)
    source = opened(dataset="mock/wiki", config="en")
    for step in (source.facts, source.kinds, partial(documents_of, source)):
        Hub.failures = [(429, {"Retry-After": 7})]
        assert step()
        assert pauses.pop() >= 7


def test_a_token_without_the_permission_is_no_missing_network(opened):
    source = opened(dataset="mock/wiki", config="en")
    source.kinds()
    Hub.failures = [(403, {"X-Error-Message": "Enable access in your fine-grained token"})]
    with pytest.raises(TokbuildError, match="fine-grained token") as caught:
        documents_of(source)
    assert not isinstance(caught.value, Unreachable)


def test_a_build_shows_what_it_read_and_is_skipped_offline(cli, tmp_path, monkeypatch):
    (recipe := tmp_path / "r.yaml").write_text(
        "corpus: {dataset: mock/wiki, config: el}\n"
        "pre_tokenizer: ByteLevel\nmodel: BPE\ntrainer: {vocab_size: 260}\n"
    )
    for _ in ("counted", "from the cache"):
        output = cli("build", recipe, "--force", "--threads", 1).stdout
        assert re.search(r"24 \.parquet +2,400 +14\.4 kB", output)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("TOKBUILD_CACHE", str(tmp_path / ".cold"))
    assert cli("build", recipe, "--force").exit_code == 1
    assert cli("build", recipe, "--force", "--skip-unreachable").exit_code == 0


def test_a_split_is_not_held_out_from_itself(opened):
    train, test = (opened(dataset="mock/wiki", config="el", split=one) for one in (None, "test"))
    refuse_overlap([train], [test])
    with pytest.raises(TokbuildError, match="is held out"):
        refuse_overlap([train], [opened(dataset="mock/wiki", data_files="el/train-07.parquet")])


def test_config_split_and_revision(read):
    assert read(dataset="mock/wiki", config="en") == ["yes"]
    assert read(dataset="mock/wiki", config="el", split="test", revision="v1") == ["old"]


def test_the_locks_commit_is_used_until_the_revision_changes(tmp_path):
    def with_pin(**options):
        source = Source(dataset="mock/wiki", config="el", split="test", **options)
        return open_corpus([source], tmp_path, pins={"mock/wiki": OLD})[0]

    assert with_pin().facts() == {"dataset": "mock/wiki", "commit": OLD}
    assert with_pin().sample(100) == ["old"]
    assert with_pin(revision="main").facts() == {"dataset": "mock/wiki@main", "commit": NEW}
    assert with_pin(revision="main").sample(100) == ["new"]


def test_a_shard_can_be_sent_to_a_worker(opened):
    shard = opened(dataset="mock/wiki", config="el").parts()[7]
    assert next(pickle.loads(pickle.dumps(shard)).blocks()).documents()[0] == "07 000"


def test_max_bytes_downloads_only_some_shards(opened):
    source = opened(dataset="mock/wiki", config="el", max_bytes=960)
    Hub.downloaded = frozenset()
    sample = documents_of(source)
    shards = {document[:2] for document in sample}
    assert (len(sample), len(shards)) == (160, 16)
    assert max(shards) > "20"
    assert len([name for name in Hub.downloaded if "train" in name]) == 16
    assert documents_of(source) == sample


def test_max_bytes_goes_on_to_further_shards_when_they_are_short(read):
    assert len(set(read(dataset="mock/wiki", config="el", max_bytes=13_200))) == 2200


def test_max_bytes_returns_to_long_shards_when_others_are_short():
    texts = [[f"{shard}{row:04}" for row in range(rows)] for shard, rows in enumerate([1, 900] * 2)]
    shards = [SimpleNamespace(blocks=partial(iter, [Block.of(one)])) for one in texts]
    for order in (shards, shards[::-1]):
        sample = [one for block in ShardHeads(order, 8000).blocks() for one in block.documents()]
        assert len(sample) == len(set(sample)) == 1600


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"dataset": "mock/absent"}, "no such data set"),
        ({"dataset": "mock/gated"}, "(?s)is gated.*accept its licence"),
        ({"revision": "v2"}, "no revision `v2`"),
        ({"config": None}, "`el`, `en`"),
        ({"config": "fr"}, "`el`, `en`"),
        ({"split": "tset"}, "did you mean `test`"),
        ({"column": "body"}, "one of `id`, `text`"),
    ],
)
def test_a_wrong_name_says_what_exists(read, options, fault):
    with pytest.raises(TokbuildError, match=fault) as caught:
        read(**{"dataset": "mock/wiki", "config": "el"} | options)
    assert caught.value.diagnostics[0].key[:2] == ("corpus", 0)


def test_a_folder(read):
    assert read(COMMITS[NEW], dataset=".", config="el", split="test") == ["new"]
    sample = read(dataset=".", config="el", max_bytes=1440)
    assert len({document[:2] for document in sample}) == 24


def test_a_saved_data_set(read, tmp_path):
    rows = datasets.Dataset.from_dict({"text": ["a", "b", "c"]})
    rows.select([2, 0]).save_to_disk(tmp_path / "one", num_shards=2)
    datasets.DatasetDict(train=rows, test=rows.select([1])).save_to_disk(tmp_path / "two")
    assert read(dataset="one") == ["c", "a"]
    assert read(dataset="two") == ["a", "b", "c"]
    assert read(dataset="two", split="test") == ["b"]


def test_tagging_data_in_python_is_refused():
    tagged = datasets.Dataset.from_dict({"tokens": [["Hello", "world"]]})
    with pytest.raises(TokbuildError, match="whether spaces"):
        documents_of(open_iterable(tagged))


def test_data_sets_in_python():
    rows = datasets.Dataset.from_dict({"id": [1, 2, 3], "text": ["a", "b", "c"]}).select([2, 0])
    same = [rows, rows["text"], rows.to_iterable_dataset(), datasets.DatasetDict(train=rows)]
    for texts in same:
        assert documents_of(open_iterable(texts)) == ["c", "a"]
    shouted = rows.with_transform(lambda batch: {"text": [t.upper() for t in batch["text"]]})
    mapped = rows.to_iterable_dataset().map(lambda row: {"text": row["text"].upper()})
    assert documents_of(open_iterable(shouted)) == documents_of(open_iterable(mapped)) == ["C", "A"]
