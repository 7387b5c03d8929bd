"""The Hugging Face Hub: its names, its failures, and tokenizer files fetched into its cache."""

import posixpath
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tokbuild import progress
from tokbuild.diagnostics import Key, TokbuildError, Unreachable
from tokbuild.formats.read.tokenizer_files import (
    CONFIG,
    TEMPLATE_FOLDER,
    VOCABULARIES,
    names_to_read,
)

_COMMIT = re.compile("[0-9a-f]{40}")
_REVISION = re.compile(r"(?!.*\.\.)\w[\w./-]{0,200}")
_PAUSES = (1, 2, 4)  # seconds before each retry, unless the Hub asks for longer
_LONGEST_PAUSE = 300  # the Hub's rate limits are over five minutes

TIMEOUT_SECONDS = 60

Answer = TypeVar("Answer")


def is_hub_id(name: str) -> bool:
    return re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", name, re.ASCII) is not None


@contextmanager
def hub_errors(
    repo: str, revision: str | None, missing: str, key: Key, revision_key: Key
) -> Iterator[None]:
    """Explain a failed request for a model or a data set. `missing` says that there is none."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    try:
        yield
    except (httpx.HTTPError, OSError, errors.HFValidationError, errors.XetDownloadError) as caught:
        # A download that fails reports "not in the cache", with the real failure as its cause.
        is_wrapped = isinstance(caught, errors.LocalEntryNotFoundError)
        error = (caught.__cause__ if is_wrapped else None) or caught
        status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else None
        if isinstance(error, errors.GatedRepoError):
            help = "accept its licence on the Hub and run `hf auth login`, or give a local folder"
            raise Unreachable.of(f"`{repo}` is gated", help, key) from error
        if isinstance(error, errors.RevisionNotFoundError):
            message = f"`{repo}` has no revision `{revision}`"
            raise TokbuildError.of(message, "give a branch, tag or commit", revision_key) from error
        if status == 404 or isinstance(
            error, errors.RepositoryNotFoundError | errors.HFValidationError
        ):
            help = "check the spelling; if it is private, run `hf auth login`"
            raise TokbuildError.of(f"`{repo}` {missing}", help, key) from error
        if isinstance(error, errors.HfHubHTTPError):
            raise _refusal(repo, error.response, key) from error
        if is_wrapped or isinstance(error, httpx.HTTPError | ConnectionError | TimeoutError):
            message = f"`{repo}` is no local path, and the Hub cannot be reached"
            help = "check the network and HF_HUB_OFFLINE, or give a local folder"
            raise Unreachable.of(f"{message} ({type(error).__name__})", help, key) from error
        help = "check the free space and the permissions of the cache, which HF_HOME moves"
        raise TokbuildError.of(f"cannot download `{repo}`: {error}", help, key) from error


def _refusal(repo: str, response: Any, key: Key) -> TokbuildError:
    status, reason = response.status_code, response.headers.get("X-Error-Message")
    message = f"`{repo}` is no local path, and the Hub refused it with status {status}"
    message += f": {reason}" if reason else ""
    if _is_transient(status):
        return Unreachable.of(message, "try again later, or give a local folder", key)
    if reason or "authorization" in response.request.headers:
        help = "check that the token from `hf auth login` or HF_TOKEN is valid and may read it"
        return TokbuildError.of(message, help, key)
    # No token is at fault, and the Hub would give a reason: a proxy or mirror has refused.
    help = "if it is gated or private, run `hf auth login`; else check the name and HF_ENDPOINT"
    return Unreachable.of(message, help, key)


def _is_transient(status: int) -> bool:
    return status == 429 or status >= 500


def with_retries(request: Callable[[], Answer]) -> Answer:
    """Repeat a request after a 429 or 5xx. The client does so for downloads, but not for these."""
    from huggingface_hub.errors import HfHubHTTPError

    for pause in _PAUSES:
        try:
            return request()
        except HfHubHTTPError as error:
            status, asked = error.response.status_code, error.response.headers.get("Retry-After")
            pause = int(asked) if asked and asked.isdecimal() else pause
            if not _is_transient(status) or pause > _LONGEST_PAUSE:
                raise
            progress.say(f"The Hub answered with status {status}; trying again in {pause} s")
            time.sleep(pause)
    return request()


def download(repo: str, name: str, revision: str | None, kind: str = "model") -> Path | None:
    """The file in the cache, or None if the Hub says that there is none. Use `hub_errors`."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(repo, name, revision=revision, repo_type=kind))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.LocalEntryNotFoundError as error:
        cause = error.__cause__  # a mirror's 404 lacks the Hub's error code
        if type(cause) is errors.HfHubHTTPError and cause.response.status_code == 404:
            return None
        raise


def fetch(repo: str, revision: str | None, subfolder: str = "") -> Path:
    """The snapshot with the tokenizer's files, in `subfolder`. Its name is the commit."""
    if revision is not None and not _REVISION.fullmatch(revision):
        raise TokbuildError.of(
            f"`{revision}` is not a branch, tag or commit", key=("base", "revision")
        )
    prefix = posixpath.join(subfolder, "")
    if revision and _COMMIT.fullmatch(revision) and (folder := _cached(repo, revision, prefix)):
        return folder
    try:
        return _download_tokenizer(repo, revision, prefix)
    except Unreachable:
        if not (folder := _cached(repo, revision, prefix, [CONFIG])):
            raise
        progress.say(f"cannot fetch {repo} from the Hub; using the cached commit {folder.name[:7]}")
        return folder


def _cached(
    repo: str, revision: str | None, prefix: str, needed: list[str] | None = None
) -> Path | None:
    """The cached snapshot, if each `needed` file is in it or known to be absent."""
    from huggingface_hub import try_to_load_from_cache

    def entry(name: str) -> object:  # a path; a marker for "the commit has none"; or None
        return try_to_load_from_cache(repo, prefix + name, revision=revision)

    if needed is None:
        needed = names_to_read(lambda name: isinstance(entry(name), str))
    paths = [path for name in VOCABULARIES if isinstance(path := entry(name), str)]
    is_complete = paths and None not in map(entry, needed)
    return Path(paths[0]).parents[prefix.count("/")] if is_complete else None


def _download_tokenizer(repo: str, revision: str | None, prefix: str) -> Path:
    import huggingface_hub as hub

    missing = "is not a file, a folder or a model on the Hub"
    with (
        hub_errors(repo, revision, missing, ("base",), ("base",)),
        progress.stage(f"Fetching {repo}"),
    ):
        info = with_retries(
            lambda: hub.model_info(repo, revision=revision, timeout=TIMEOUT_SECONDS)
        )
        listed = [file.rfilename for file in info.siblings or []]
        here = [name.removeprefix(prefix) for name in listed if name.startswith(prefix)]
        if not (main := next((name for name in VOCABULARIES if name in here), None)):
            raise _no_tokenizer(repo, prefix, listed)
        templates = [n for n in here if re.fullmatch(rf"{TEMPLATE_FOLDER}/[\w.-]+\.jinja", n)]
        # Asking for an absent file makes the cache remember that, for builds without network.
        for name in templates + names_to_read(here.__contains__):
            is_known = hub.try_to_load_from_cache(repo, prefix + name, revision=info.sha)
            if not is_known and not download(repo, prefix + name, info.sha) and name in here:
                raise TokbuildError.of(f"`{repo}` lists `{name}` but lacks it", key=("base",))
        folder = _cached(repo, info.sha, prefix, [])
        # The cache learns which commit a branch is at only from a download that names the branch.
        if _cached(repo, revision, prefix, []) != folder:
            download(repo, prefix + main, revision)
    if not folder:
        raise _no_tokenizer(repo, prefix, listed)
    return folder


def _no_tokenizer(repo: str, prefix: str, listed: list[str]) -> TokbuildError:
    places = (posixpath.split(name) for name in listed)
    folders = sorted({folder for folder, name in places if name in VOCABULARIES})
    help = "check the name"
    if any(folders):
        help = "set `base.subfolder` to one of " + ", ".join(f"`{one}`" for one in folders if one)
    elif folders:
        help = "remove `base.subfolder`"
    where = f" in `{prefix}`" if prefix else ""
    return TokbuildError.of(f"`{repo}` has no tokenizer files{where}", help, ("base",))
