"""The chat check. Rendering takes a process, so a test tries several named templates at once."""

import json

import pytest

import tokbuild
from tests.projects import BYTE_LEVEL, Project
from tokbuild.verify.chat import Chat, render_chats

TOKENS = """\
special_tokens: {bos: <s>, eos: </s>, additional: [<|user|>]}
post_processor: {type: TemplateProcessing, single: <s> $A}
"""


def each(body):
    return "{% for m in messages %}" + body + "{{ eos_token }}{% endfor %}"


def chat(templates, rest=TOKENS + BYTE_LEVEL):
    return f"{rest}wrapper: {{chat_template: {json.dumps(templates)}}}"


MESSAGES = each("{{ m.content }}")
TOOLS = "{% for tool in tools %}{{ tool.function.name }}{% endfor %}"
CALLS = each("{{ m.content }}{% for call in m.tool_calls %}{{ call | tojson }}{% endfor %}")
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}"
GOOD = {
    "default": NO_SYSTEM + MESSAGES,
    "tool_use": TOOLS + CALLS,
    "rag": "{% for document in documents %}{{ document.text }}{% endfor %}" + MESSAGES,
    "joined": each("{{ '<|' + m.role + '|>' + m.content }}"),
    "silent": each("{{ m.content }}{% if m.tool_calls %}!{% endif %}"),
}
BAD = {
    "twice": ("{{ bos_token * 2 }}" + MESSAGES, "starts with <s> twice"),
    "code": ("{{ ''.__class__.__mro__ }}", "fails on a short conversation: access to"),
    "nothing": ("nothing", "drops messages: given a short conversation"),
    "system": (
        each("{% if m.role != 'system' %}{{ m.content }}{% endif %}"),
        "drops messages: given a system message",
    ),
    "turns": (
        "{% for m in messages[-2:] %}{{ m.content }}{% endfor %}",
        "drops messages: given several turns",
    ),
    "calls": (
        each(
            "{{ m.content }}{% for c in m.tool_calls %}{{ '' + c.function.arguments }}{% endfor %}"
        ),
        "fails on a tool call",
    ),
    "default": (TOOLS + MESSAGES, "fails on a short conversation"),
}


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    templates = {name: "{{ bos_token }}" + template for name, template in GOOD.items()}
    return Project(tmp_path_factory.mktemp("good")).build(chat(templates))


def test_templates_are_tried_with_what_they_are_made_for(good):
    detail = good.checks[-1].detail
    assert "several turns" in detail and "a tool call" in detail
    assert "declines a system message" in detail


def test_what_only_rendering_shows_is_a_warning(good):
    messages = [fault.message for fault in good.checks[-1].faults]
    assert len(messages) == 3
    assert "`joined` writes `<|assistant|>`" in messages[0]
    assert "`joined` writes `<|system|>`" in messages[1]
    assert "`silent` leaves out the call's arguments" in messages[2]


def test_a_chat_has_exactly_one_first_token(good):
    ids = tokbuild.load(good.path).apply_chat_template([{"role": "user", "content": "a"}])
    assert ids["input_ids"].count(0) == 1
    assert "add_special_tokens=False" in good.checks[-1].detail


def test_chats_render_as_transformers_does(good):
    messages, tools = [{"role": "user", "content": "a"}], [{"function": {"name": "f"}}]
    declined = [{"role": "system", "content": "b"}]
    text, failure = render_chats(good.path, [Chat(messages, tools), Chat(declined)])
    assert text == tokbuild.load(good.path).apply_chat_template(messages, tools, tokenize=False)
    assert "no system" in str(failure)


def test_a_chat_that_leaves_the_first_token_to_the_post_processor_has_one_too(project):
    result = project.build(chat(MESSAGES))
    tokenizer = tokbuild.load(result.path)
    text = tokenizer.apply_chat_template([{"role": "user", "content": "a"}], tokenize=False)
    assert tokenizer(text).input_ids.count(0) == 1
    assert "tokenize=False" in result.checks[-1].detail


def test_each_bad_template_fails_the_build_beside_a_base_too(project, good):
    templates = {name: template for name, (template, _) in BAD.items()}
    message = project.refusal(chat(templates, f"base: {good.path}\n"))
    for name, (_, words) in BAD.items():
        assert f"`{name}` {words}" in message


def test_a_runaway_template_is_stopped(project):
    assert "does not finish" in project.refusal(chat("{{ 'a' * 10**10 }}"))
