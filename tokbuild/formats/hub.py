"""The Hugging Face Hub: its names, its failures, and tokenizer files fetched into its cache."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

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
_TIMEOUT_SECONDS = 60


def is_hub_id(name: str) -> bool:
    return re.fullmatch(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", name, re.ASCII) is not None


@contextmanager
def hub_errors(
    repo: str, revision: str | None, missing: str, key: Key, revision_key: Key
) -> Iterator[None]:
    """Explain a failed request for a model or a data set. `missing` says that there is none."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    absent = TokbuildError.of(
        f"`{repo}` {missing}", "check the spelling; if it is private, run `hf auth login`", key
    )
    try:
        yield
    except errors.GatedRepoError as error:
        help = "accept its licence on the Hub and run `hf auth login`, or give a local folder"
        raise Unreachable.of(f"`{repo}` is gated", help, key) from error
    except errors.RevisionNotFoundError as error:
        message = f"`{repo}` has no revision `{revision}`"
        raise TokbuildError.of(message, "give a branch, tag or commit", revision_key) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise absent from error
    except errors.HfHubHTTPError as error:
        if (status := error.response.status_code) == 404:
            raise absent from error
        help = "if it is gated or private, run `hf auth login`; else check the name, or try later"
        message = f"`{repo}` is no local path, and the Hub refused it with status {status}"
        raise Unreachable.of(message, help, key) from error
    except (httpx.TransportError, ConnectionError, errors.LocalEntryNotFoundError) as error:
        message = f"`{repo}` is no local path, and the Hub cannot be reached"
        help = "check the network and HF_HUB_OFFLINE, or give a local folder"
        raise Unreachable.of(f"{message} ({type(error).__name__})", help, key) from error
    except OSError as error:
        raise TokbuildError.of(f"cannot fetch `{repo}`: {error}", key=key) from error


def fetch(repo: str, revision: str | None) -> Path:
    """The folder that holds the files. Its name is the commit."""
    if revision is not None and not _REVISION.fullmatch(revision):
        raise TokbuildError.of(
            f"`{revision}` is not a branch, tag or commit", key=("base", "revision")
        )
    if revision and _COMMIT.fullmatch(revision) and (folder := _cached(repo, revision)):
        return folder
    try:
        return _download(repo, revision)
    except Unreachable:
        if not (folder := _cached(repo, revision, [CONFIG])):
            raise
        progress.say(f"cannot fetch {repo} from the Hub; using the cached commit {folder.name[:7]}")
        return folder


def _cached(repo: str, revision: str | None, needed: list[str] | None = None) -> Path | None:
    """The cached snapshot, if each `needed` file is in it or known to be absent."""
    from huggingface_hub import try_to_load_from_cache

    def entry(name: str) -> object:  # a path; a marker for "the commit has none"; or None
        return try_to_load_from_cache(repo, name, revision=revision)

    if needed is None:
        needed = names_to_read(lambda name: isinstance(entry(name), str))
    paths = [path for name in VOCABULARIES if isinstance(path := entry(name), str)]
    return Path(paths[0]).parent if paths and None not in map(entry, needed) else None


def _download(repo: str, revision: str | None) -> Path:
    import huggingface_hub as hub
    from huggingface_hub import errors

    missing = "is not a file, a folder or a model on the Hub"
    with (
        hub_errors(repo, revision, missing, ("base",), ("base",)),
        progress.stage(f"Fetching {repo}"),
    ):
        info = hub.model_info(repo, revision=revision, timeout=_TIMEOUT_SECONDS)
        listed = [file.rfilename for file in info.siblings or []]
        templates = [n for n in listed if re.fullmatch(rf"{TEMPLATE_FOLDER}/[\w.-]+\.jinja", n)]
        # Asking for an absent file makes the cache remember that, for builds without network.
        for name in templates + names_to_read(listed.__contains__):
            if hub.try_to_load_from_cache(repo, name, revision=info.sha) is None:
                with suppress(*(() if name in listed else (errors.EntryNotFoundError,))):
                    hub.hf_hub_download(repo, name, revision=info.sha)
    if not (folder := _cached(repo, info.sha, [])):
        raise TokbuildError.of(f"`{repo}` has no tokenizer files", "check the name", ("base",))
    return folder
