"""A recipe's post-processor as a schema component. Tokens are named here; ids come later."""

import re
from collections.abc import Collection, Mapping

from tokbuild.diagnostics import Diagnostic, Key, TokbuildError, collecting, nearest, refuse
from tokbuild.recipe import steps
from tokbuild.schema import post_processors
from tokbuild.schema.component import Component
from tokbuild.schema.post_processors import (
    NamedSlot,
    Piece,
    TemplateToken,
    TextPiece,
    TextSlot,
    TokenPiece,
)
from tokbuild.schema.wrapper import Role


def resolve_post_processor(
    written: list[steps.PostProcessor] | None, declared: Collection[str], roles: Mapping[Role, str]
) -> Component | None:
    resolved: list[Component] = []
    faults: list[Diagnostic] = []
    for index, step in enumerate(steps.flatten(written)):
        with collecting(faults, under=("post_processor", index)):
            if isinstance(step, steps.TemplateProcessing):
                step = _template(step, declared)
            elif isinstance(step, steps.BertProcessing | steps.RobertaProcessing):
                step = _bert_style(step, declared, roles)
            resolved.append(step)
    refuse(faults)
    return post_processors.Sequence.of(resolved)


def undeclared(token: str, declared: Collection[str], key: Key) -> Diagnostic:
    match = nearest(token, declared)
    help = f"did you mean `{match}`? If not, " if match else ""
    help += "list it under `special_tokens`"
    return Diagnostic(f"`{token}` is not a declared token", help, key)


def _template(step: steps.TemplateProcessing, declared: Collection[str]) -> Component:
    single = _pieces(step.single, declared)
    pair = _pieces(step.pair, declared) if step.pair else single + _as_second_text(single)
    faults: list[Diagnostic] = []
    named: dict[str, TemplateToken] = {}
    for field, pieces, texts in (("single", single, "A"), ("pair", pair, "AB")):
        if field == "pair" and faults and not step.pair:
            break
        if "".join(p.Sequence.id for p in pieces if isinstance(p, TextPiece)) != texts:
            wanted = " and then ".join(f"`${text}`" for text in texts)
            message = f"`{field}` must hold {wanted}, exactly once, or text is lost or repeated"
            faults.append(Diagnostic(message, "part the pieces by spaces: `<s> $A </s>`", (field,)))
            continue
        for name in (piece.SpecialToken.id for piece in pieces if isinstance(piece, TokenPiece)):
            if name not in named:
                tokens = step.special_tokens[name].tokens if name in step.special_tokens else [name]
                faults += [undeclared(t, declared, (field,)) for t in tokens if t not in declared]
                named[name] = TemplateToken(id=name, ids=[0] * len(tokens), tokens=tokens)
    refuse(faults)
    by_name = dict(sorted(named.items()))
    return post_processors.TemplateProcessing(single=single, pair=pair, special_tokens=by_name)


def _pieces(template: steps.TemplateText, declared: Collection[str]) -> list[Piece]:
    parts = template.split() if isinstance(template, str) else template
    return [_piece(part, declared) if isinstance(part, str) else part for part in parts]


def _piece(text: str, declared: Collection[str]) -> Piece:
    """One piece in the library's notation: `<s>`, `$A`, `$B:1`, or `$1` for `$A:1`."""
    name, type_id = text, 0
    if text not in declared and (suffixed := re.fullmatch(r"(.+):([0-9]{1,9})", text)):
        name, type_id = suffixed[1], int(suffixed[2])
    if name not in declared and (slot := re.fullmatch(r"\$(?:[Aa]?|([Bb])|([0-9]{1,9}))", name)):
        type_id = int(slot[2] or type_id)
        return TextPiece(Sequence=TextSlot(id="B" if slot[1] else "A", type_id=type_id))
    return TokenPiece(SpecialToken=NamedSlot(id=name, type_id=type_id))


def _as_second_text(single: list[Piece]) -> list[Piece]:
    return [
        TextPiece(Sequence=TextSlot(id="B", type_id=1))
        if isinstance(piece, TextPiece)
        else TokenPiece(SpecialToken=piece.SpecialToken.replace(type_id=1))
        for piece in single
    ]


def _bert_style(
    step: steps.BertProcessing | steps.RobertaProcessing,
    declared: Collection[str],
    roles: Mapping[Role, str],
) -> Component:
    def look_up(role: Role, fallback: Role) -> tuple[str, int]:
        given = getattr(step, role) or roles.get(role) or roles.get(fallback)
        if not given:
            message = f"{step.type} needs a `{role}` token"
            raise TokbuildError.of(message, f"set `special_tokens.{role}`", ("type",))
        token = given if isinstance(given, str) else given[0]
        if token not in declared:
            raise TokbuildError(undeclared(token, declared, (role,)))
        return token, 0

    fields = dict(step) | {"sep": look_up("sep", "eos"), "cls": look_up("cls", "bos")}
    if isinstance(step, steps.BertProcessing):
        return post_processors.BertProcessing.model_validate(fields)
    return post_processors.RobertaProcessing.model_validate(fields)
