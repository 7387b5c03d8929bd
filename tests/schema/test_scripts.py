import pytest
from tokenizers import Regex, normalizers

from tokbuild.diagnostics import TokbuildError
from tokbuild.schema.scripts import UNSPACED, script_of, scripts_in, scripts_named


@pytest.mark.parametrize("char", "aéαἀжאبहไ字かカ한𐌀")
def test_the_script_is_the_one_that_the_library_matches(char):
    remove = normalizers.Replace(Regex(rf"\p{{{script_of(char)}}}"), "")
    assert remove.normalize_str(f"1{char} ") == "1 "


def test_shared_characters_have_no_script():
    assert scripts_in("12 ,.\u0301😀") == set()


def test_names_are_taken_as_people_type_them():
    assert scripts_named(["greek", "CYRL", "old italic"]) == {"Greek", "Cyrillic", "Old_Italic"}
    assert scripts_named(["Japanese"]) == scripts_in("漢かカ")
    assert scripts_named(UNSPACED) == UNSPACED


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(TokbuildError, match="did you mean `Cyrillic`"):
        scripts_named(["Cyrilic"])
