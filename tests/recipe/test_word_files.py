import pytest

from tests.bases import base_json
from tests.projects import BYTE_LEVEL


@pytest.fixture(autouse=True)
def tokens(project):
    (project.folder / "tokens.txt").write_bytes('\ufeff<a>\r\n\r\n"<b c>"\r\n'.encode())


def test_each_line_is_a_token_with_the_options_given(project):
    body = "added_tokens: [<x>, {file: tokens.txt, lstrip: true}]\n" + BYTE_LEVEL
    added = project.train(body).get_added_tokens_decoder().values()
    assert [(t.content, t.lstrip) for t in added] == [
        ("<x>", False),
        ("<a>", True),
        ("<b c>", True),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "added_tokens: tokens.txt",
        "added_tokens: [tokens.txt]",
        "added_tokens: missing.txt",
        "special_tokens: {additional: tokens.txt}",
    ],
)
def test_a_files_name_is_not_taken_for_a_token(project, body):
    (fault,) = project.faults(f"{body}\n{BYTE_LEVEL}")
    assert "{file: " in fault.help
    assert fault.location.line == 1


def test_among_other_tokens_it_is(project):
    assert (
        "tokens.txt" in project.train(f"added_tokens: [tokens.txt, <a>]\n{BYTE_LEVEL}").get_vocab()
    )


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.json", '["a"]', "brackets"),
        ("t.txt", "\n", "is empty"),
        ("t.txt", "a\tb", "a tab"),
        ("t.txt", "ab\nab", "listed twice"),
        ("../t.txt", "ab", "outside the project"),
    ],
)
def test_a_bad_file_is_refused(project, name, content, words):
    (project.folder / name).write_text(content)
    (fault,) = project.faults(f"added_tokens: {{file: {name}}}\n{BYTE_LEVEL}")
    assert words in fault.message


def test_words_of_extend_come_from_a_file_that_the_lock_records(project):
    (project.folder / "base.json").write_text(base_json("byte_level"))
    (project.folder / "words.txt").write_text("Zeus\n")
    assert "{file: words.txt}" in project.refusal("base: base.json\nextend: {words: words.txt}")
    body = "base: base.json\nextend: {words: {file: words.txt}}\nadded_tokens: {file: tokens.txt}"
    assert len(project.build(body).tokenizer.encode("Zeus<a>").ids) == 2
    (project.folder / "tokens.txt").write_text("<c>")
    assert project.build().tokenizer.token_to_id("<c>")
    lock = project.recipe.with_suffix(".lock").read_text()
    assert '"words.txt" = ' in lock and '"tokens.txt" = ' in lock
