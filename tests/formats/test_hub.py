"""The Hub is played by a stub of its client, over a real cache folder."""

from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants, errors

from tests.bases import base_json
from tokbuild import TokbuildError
from tokbuild.diagnostics import Unreachable
from tokbuild.formats.read.importing import find_tokenizer, read_tokenizer
from tokbuild.formats.read.tokenizer_files import names_to_read

COMMIT = "ab" * 20


@pytest.fixture
def hub(tmp_path, monkeypatch):
    repo = tmp_path / "models--some--model"
    stub = SimpleNamespace(failure=None, calls=0, broken={})

    def model_info(name, **options):
        stub.calls += 1
        if stub.failure:
            raise stub.failure
        return SimpleNamespace(sha=COMMIT, siblings=[SimpleNamespace(rfilename="tokenizer.json")])

    def download(name, file, revision, repo_type):
        if revision is None:
            (repo / "refs").mkdir()
            return (repo / "refs/main").write_text(COMMIT) and repo
        if file in stub.broken:
            raise stub.broken[file]
        assert file in names_to_read(lambda _: True)
        entry = repo / ("snapshots" if file == "tokenizer.json" else ".no_exist") / revision / file
        for folder in (entry.parent, repo / "blobs"):
            folder.mkdir(parents=True, exist_ok=True)
        if file != "tokenizer.json":
            entry.touch()
            raise refusal(errors.RemoteEntryNotFoundError, 404)
        (repo / "blobs" / "1").write_text(base_json("wordlevel"), encoding="utf-8")
        entry.symlink_to("../../blobs/1")
        return entry

    monkeypatch.setattr("tokbuild.formats.hub._PAUSES", [0])
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return stub


def refusal(kind, status, headers=()):
    response = SimpleNamespace(
        status_code=status, headers=dict(headers), request=SimpleNamespace(headers={})
    )
    return kind("refused", response=response)


def failed_download(status, headers=()):
    """As the client reports it."""
    error = errors.LocalEntryNotFoundError("not in the cache")
    error.__cause__ = refusal(errors.HfHubHTTPError, status, headers)
    return error


def test_a_tokenizer_that_was_fetched_is_found_offline(hub):
    first = read_tokenizer("some/model")
    hub.failure = errors.OfflineModeIsEnabled()
    assert read_tokenizer("some/model") == first


@pytest.mark.parametrize(
    ("failure", "reason", "is_unreachable"),
    [
        (failed_download(503), "status 503", True),
        (failed_download(403, {"X-Error-Message": "fine-grained"}), "403: fine-grained", False),
        (OSError(28, "No space left on device"), "No space left", False),
    ],
)
def test_a_failed_download_is_no_absent_file(hub, failure, reason, is_unreachable):
    hub.broken = {"tokenizer.json": failure}
    with pytest.raises(TokbuildError, match=reason) as raised:
        read_tokenizer("some/model")
    assert isinstance(raised.value, Unreachable) == is_unreachable


def test_a_mirrors_bare_404_is_an_absent_file(hub):
    hub.broken = {"chat_template.jinja": failed_download(404)}
    assert read_tokenizer("some/model").revision == COMMIT


def test_a_bug_is_not_blamed_on_the_network(hub):
    hub.failure = KeyError("ours")
    with pytest.raises(KeyError):
        read_tokenizer("some/model")


def test_a_pinned_commit_in_the_cache_needs_no_network(hub):
    first = read_tokenizer("some/model")
    assert first.revision == COMMIT
    assert list(find_tokenizer("some/model", revision=COMMIT).digests()) == ["tokenizer.json"]
    assert read_tokenizer("some/model", revision=COMMIT) == first
    assert hub.calls == 1


@pytest.mark.parametrize(
    ("failure", "reason", "is_unreachable"),
    [
        (ConnectionError(), "cannot be reached", True),
        (refusal(errors.GatedRepoError, 403), "gated", True),
        (refusal(errors.HfHubHTTPError, 503), "status 503", True),
        (refusal(errors.RepositoryNotFoundError, 401), "not a file, a folder or a model", False),
        (refusal(errors.RevisionNotFoundError, 404), "no revision", False),
    ],
)
def test_each_failure_says_what_it_is(hub, failure, reason, is_unreachable):
    hub.failure = failure
    with pytest.raises(TokbuildError, match=reason) as raised:
        read_tokenizer("some/model")
    assert isinstance(raised.value, Unreachable) == is_unreachable


@pytest.mark.parametrize("name", ["tokenizer.json", "./model", "a/b/c", "models/mine"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path, name):
    (tmp_path / "models").mkdir()
    with pytest.raises(TokbuildError, match="does not exist"):
        read_tokenizer(name, root=tmp_path)
    assert hub.calls == 0
