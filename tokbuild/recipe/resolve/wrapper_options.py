"""A recipe's wrapper settings and padding, with the defaults that other sections imply."""

from tokbuild.diagnostics import TokbuildError
from tokbuild.recipe.model import Recipe
from tokbuild.recipe.resolve.post_processor import undeclared
from tokbuild.recipe.rules.chat_rules import parse_template
from tokbuild.schema.component import steps_of
from tokbuild.schema.lengths import Padding
from tokbuild.schema.models import BPE, WordPiece
from tokbuild.schema.post_processors import BertProcessing
from tokbuild.schema.tokenizer_file import TokenizerFile
from tokbuild.schema.wrapper import Role, Wrapper
from tokbuild.system.atomic_files import project_file, read_text

_MAX_TEMPLATE_BYTES = 1 << 20


def resolve_padding(padding: Padding, file: TokenizerFile, roles: dict[Role, str]) -> Padding:
    """Also gives the `pad` role to a token that only the padding names."""
    token = padding.pad_token if padding.spells_out("pad_token") else roles.get("pad")
    key = ("padding", "pad_token")
    if token is None:
        raise TokbuildError.of("`padding` needs a pad token", "set `special_tokens.pad`", key)
    specials = [added.content for added in file.added_tokens if added.special]
    if token not in specials:
        raise TokbuildError(undeclared(token, specials, key))
    if roles.setdefault("pad", token) != token:
        message = f"`pad_token` is `{token}`, but `special_tokens.pad` is `{roles['pad']}`"
        raise TokbuildError.of(message, "remove `pad_token`", key)
    return padding.replace(pad_token=token)


def resolve_wrapper(
    recipe: Recipe, file: TokenizerFile, inherited: Wrapper | None, roles: dict[Role, str]
) -> Wrapper:
    section = recipe.wrapper
    implied: dict[str, object] = {}
    if recipe.truncation:
        implied["truncation_side"] = recipe.truncation.direction.lower()
        implied["model_max_length"] = recipe.truncation.max_length
    if recipe.padding:
        implied["padding_side"] = recipe.padding.direction.lower()
    if not inherited and _has_segments(file):
        implied["model_input_names"] = ["input_ids", "token_type_ids", "attention_mask"]
    explicit = section.model_dump(exclude_unset=True, exclude={"chat_template_file"})
    if section.chat_template_file:
        key = ("wrapper", "chat_template_file")
        if section.chat_template:
            raise TokbuildError.of("the chat template is given twice", "keep one of the two", key)
        path = project_file(recipe.root, section.chat_template_file, key)
        explicit["chat_template"] = read_text(path, _MAX_TEMPLATE_BYTES)
    if "input_ids" not in section.model_input_names[:1]:
        key = ("wrapper", "model_input_names")
        raise TokbuildError.of("the wrapper pads by the first name", "put `input_ids` first", key)
    if templates := explicit.get("chat_template"):
        for template in templates.values() if isinstance(templates, dict) else [templates]:
            _parse(
                template, "chat_template_file" if section.chat_template_file else "chat_template"
            )
    if isinstance(file.model, BPE):
        implied["clean_up_tokenization_spaces"] = False
        if section.clean_up_tokenization_spaces:
            message = "transformers 4 cleans up after a BPE, but transformers 5 does not"
            raise TokbuildError.of(
                message, "remove it", ("wrapper", "clean_up_tokenization_spaces")
            )
    wrapper = inherited or Wrapper()
    special = {token.content for token in file.added_tokens if token.special}
    named = {name: token for name, token in wrapper.named_tokens.items() if token in special}
    return wrapper.replace(**implied | explicit, roles=roles, named_tokens=named)


def _has_segments(file: TokenizerFile) -> bool:
    """Only BERT's family reads segment ids; `generate` refuses them."""
    steps = steps_of(file.post_processor)
    is_bert = any(isinstance(step, BertProcessing) for step in steps)
    return is_bert or (isinstance(file.model, WordPiece) and bool(steps))


def _parse(template: str, field: str) -> None:
    import jinja2

    try:
        parse_template(template)
    except (jinja2.TemplateSyntaxError, RecursionError) as error:
        where = f", on its line {error.lineno}" if hasattr(error, "lineno") else ""
        message = f"the chat template is not valid Jinja{where}: {error}"
        raise TokbuildError.of(message, "mend the template", ("wrapper", field)) from error
