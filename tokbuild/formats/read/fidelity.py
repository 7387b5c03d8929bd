"""Running an import beside the runtime that it came from. The outcome is cached."""

from dataclasses import asdict, replace

from tokbuild import progress
from tokbuild.diagnostics import Diagnostic, TokbuildError, quoted
from tokbuild.formats.read.conversion import cache_key
from tokbuild.formats.read.differences import Comparison, compare
from tokbuild.formats.read.draft import Draft
from tokbuild.formats.read.file_faults import some_of
from tokbuild.formats.read.observation import NoRuntime, observe_library
from tokbuild.formats.read.probes import Probes, probes_for
from tokbuild.formats.read.tokenizer_files import MODELS, TOKENIZER, main_file, settings_files
from tokbuild.formats.read.tokenizer_source import TokenizerSource
from tokbuild.formats.read.wrapper_config import read_settings
from tokbuild.formats.read.wrapper_runs import run_both
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition
from tokbuild.system import disk_cache

_ALLOW = (
    "accept the difference with `allow_differences: true` under a recipe's `base`; "
    "commands take that recipe in the tokenizer's place"
)
_OWN_CODE = "the Python class that `auto_map` names is not run, and may tokenize otherwise"


def check_fidelity(
    source: TokenizerSource, draft: Draft | None, definition: Definition
) -> Comparison:
    """Raises if the import differs where it matters, unless the recipe allows that."""
    options = source.options
    key = cache_key(source.files, source.name, bool(source.folder), options)
    if entry := disk_cache.load("compared", key):
        found = Comparison(**entry[0])
    else:
        found = _compared(source, draft, definition)
        disk_cache.save("compared", key, asdict(found))
    if found.faults and not options.allow_differences:
        message, help = f"`{source.name}` cannot be imported exactly", _ALLOW
        is_file_alone = not source.folder or options.pipeline == "file"
        if is_file_alone and source.format.is_in_transformers and settings_files(source.files):
            help = f"name its folder, without `pipeline: file`, to load all its settings; or {help}"
        raise TokbuildError(*(Diagnostic(f"{message}: {f}", help, ("base",)) for f in found.faults))
    return replace(found, faults=[], losses=found.faults + found.losses)


def _compared(source: TokenizerSource, draft: Draft | None, definition: Definition) -> Comparison:
    if _is_unchanged(source, definition):
        return Comparison("the files carry over byte for byte")
    probes = probes_for(definition.file, draft.probes if draft else ())
    try:
        with progress.stage("Comparing with the original"):
            if source.follows_transformers:
                return _with_transformers(source, draft, definition, probes)
            return _with_own_runtime(source, definition, probes)
    except NoRuntime as reason:
        return Comparison(reason.diagnostics[0].message, ran=False)


def _is_unchanged(source: TokenizerSource, definition: Definition) -> bool:
    """As for a bundle, whose own load test has compared the loaders."""
    written = definition.files()
    return source.files.keys() == written.keys() and all(
        source.files[name].read_bytes() == text.encode() for name, text in written.items()
    )


def _with_own_runtime(
    source: TokenizerSource, definition: Definition, probes: Probes
) -> Comparison:
    file, texts, token_ids = definition.file, probes.texts, definition.file.token_ids()
    theirs = source.format.reader.run(source.files, source.options, file, texts)
    ours = observe_library(file.runtime(), texts)._replace(
        named_tokens=definition.template_variables()
    )
    if settings := settings_files(source.files):  # which only transformers gives a meaning
        try:
            stated, kept = run_both(settings, source.name, file.to_json(), False, definition, [""])
        except NoRuntime as reason:
            losses = [f"the settings were not compared: {reason.diagnostics[0].message}"]
        else:
            theirs = theirs._replace(named_tokens=stated.named_tokens, chats=stated.chats)
            ours, losses = ours._replace(chats=kept.chats), [*stated.losses]
            if added := [token for token in stated.special_ids if token not in token_ids]:
                losses.append(f"the tokens that its settings add are left out: {some_of(added)}")
        theirs = theirs._replace(losses=[*theirs.losses, *losses])
    return compare(theirs, ours, probes, token_ids)


def _with_transformers(
    source: TokenizerSource, draft: Draft | None, definition: Definition, probes: Probes
) -> Comparison:
    files = source.files
    # A file that needed corrections may not load in transformers as it stands.
    corrected = draft.file.to_json() if draft and draft.corrections else None
    theirs, ours = run_both(files, source.name, corrected, True, definition, probes.texts)
    found = compare(theirs, ours, probes, definition.file.token_ids())
    if read_settings(files).get("auto_map"):
        found.losses.append(_OWN_CODE)
    is_complete = not files.keys().isdisjoint((TOKENIZER, *MODELS))
    if source.options.pipeline is None and is_complete:
        return replace(found, override=_override(source, draft, definition.file, probes))
    return found


def _override(
    source: TokenizerSource, draft: Draft | None, loaded: TokenizerFile, probes: Probes
) -> str | None:
    """How AutoTokenizer departs from the file, which other programs read alone."""
    texts = probes.plain + probes.own
    if draft:
        if draft.file is loaded:
            return None
        texts += probes.awkward
        alone = observe_library(draft.file.runtime(), texts).ids
    else:  # SentencePiece leaves the tokens around a text to its caller
        alone = source.format.reader.run(source.files, source.options, loaded, texts).ids
        loaded = loaded.replace(post_processor=None)
    pairs = zip(texts, alone, observe_library(loaded.runtime(), texts).ids, strict=True)
    if (text := next((text for text, a, b in pairs if a != b), None)) is None:
        return None
    name, steps = main_file(source.files).name, draft.file.text_steps if draft else []
    message = f"AutoTokenizer gives other ids than {name} alone, as for {quoted(text[:60])}"
    dropped = sorted({step.type for step in steps} - {step.type for step in loaded.text_steps})
    return f"{message}: it leaves out the step {', '.join(dropped)}" if dropped else message
