"""What a chat template's source shows to be wrong, in every branch and without rendering it."""

import difflib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tokbuild.diagnostics import Diagnostic, choose_from, nearest
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Definition

if TYPE_CHECKING:
    from jinja2 import nodes

KEY = ("wrapper", "chat_template")

_CONTROL_MARKER = re.compile(r"<[|｜][^\s<>|｜]+[|｜]>")
_MARKER = re.compile(r"<[^\s<>]{2,40}>|\[/?[A-Z_]{2,40}\]")
_MISSPELLING = 0.85  # difflib's ratio; `<|im_strat|>` has 0.92 with `<|im_start|>`


def parse_template(template: str) -> "nodes.Template":
    """Raises Jinja's TemplateSyntaxError, or RecursionError if it is nested too deeply."""
    import jinja2

    # `generation` is a block of transformers' own, which parses as `with` does.
    plain = re.sub(r"(\{%[-+]?\s*(?:end)?)generation\b", r"\1with", template)
    return jinja2.Environment(extensions=["jinja2.ext.loopcontrols"]).parse(plain)


def chat_faults(definition: Definition) -> Iterator[Diagnostic]:
    """Errors for what would crash, and warnings for markers that never become a control token."""
    if not (given := definition.wrapper.chat_template):
        return
    templates = {"default": given} if isinstance(given, str) else given
    from jinja2 import TemplateSyntaxError, filters, nodes, tests

    builtins = (nodes.Filter, filters.FILTERS), (nodes.Test, tests.TESTS)
    variables = definition.template_variables()
    for name, template in templates.items():
        subject = "the chat template" + f" `{name}`" * (len(templates) > 1)
        try:
            tree = parse_template(template)
        except (TemplateSyntaxError, RecursionError):
            continue  # reported when the recipe is resolved, or when the template is rendered
        for kind, known in builtins:
            for node in tree.find_all(kind):
                if node.name not in known:
                    what = f"an unknown {kind.__name__.lower()} `{node.name}`"
                    message = f"{subject} has {what}, on its line {node.lineno}"
                    yield Diagnostic(message, choose_from(node.name, known), KEY)
        texts = [node.data for node in tree.find_all(nodes.TemplateData)]
        texts += [node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)]
        written, read = "\n".join(texts), _variables_read(tree)
        yield from marker_warnings(subject, written, definition.file)
        for variable in sorted(read - variables.keys() - _variables_tested(tree)):
            if variable.endswith("_token"):
                message = f"{subject} writes `{variable}`, which is not set, and so writes nothing"
                help = "give a token that role under `special_tokens`, or write the token itself"
                yield Diagnostic(message, help, KEY, severity="warning")
        end = variables.get("eos_token")
        if end and end not in written and end not in map(variables.get, read):
            yield Diagnostic(
                f"{subject} never writes the end token `{end}`, so a model would not learn to stop",
                "write `eos_token` after each reply, or make the token that ends a turn the `eos`",
                KEY,
                severity="warning",
            )


def marker_warnings(subject: str, text: str, file: TokenizerFile) -> Iterator[Diagnostic]:
    """Markers in `text` that are no added tokens: any `<|x|>`, and others that nearly spell one."""
    added = [token.content for token in file.added_tokens]
    for marker in dict.fromkeys(_MARKER.findall(text)):
        if any(marker in token for token in added):
            continue
        meant = nearest(marker, added)
        if meant and not _misspells(marker, meant):
            meant = None
        if meant or _CONTROL_MARKER.fullmatch(marker):
            message = f"{subject} writes `{marker}`, which is no added token, so it is plain text"
            help = f"did you mean `{meant}`? If not, " * bool(meant)
            help += "list it under `special_tokens.additional`"
            yield Diagnostic(message, help, KEY, severity="warning")


def _misspells(marker: str, token: str) -> bool:
    is_other_tag = marker.replace("/", "") == token.replace("/", "")  # `</x>` beside `<x>`
    similarity = difflib.SequenceMatcher(None, marker.casefold(), token.casefold()).ratio()
    return similarity >= _MISSPELLING and not is_other_tag


def _variables_read(tree: "nodes.Template") -> set[str]:
    """Those that the template reads, and does not set itself."""
    from jinja2 import nodes

    names = list(tree.find_all(nodes.Name))
    return {n.name for n in names if n.ctx == "load"} - {n.name for n in names if n.ctx != "load"}


def _variables_tested(tree: "nodes.Template") -> set[str]:
    """Those that the template can do without: `if bos_token`, `bos_token | default('')`."""
    from jinja2 import nodes

    guards: list[nodes.Node | None] = [node.test for node in tree.find_all(nodes.If)]
    guards += [node.test for node in tree.find_all(nodes.CondExpr)]
    guards += [node.left for node in tree.find_all(nodes.Or)]
    guards += [node.node for node in tree.find_all(nodes.Filter) if node.name in ("default", "d")]
    inside = [node for guard in guards if guard for node in (guard, *guard.find_all(nodes.Name))]
    return {node.name for node in inside if isinstance(node, nodes.Name)}
