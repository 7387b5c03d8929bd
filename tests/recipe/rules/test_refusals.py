"""Settings that the library accepts and then gets wrong. Each is refused, by name and line."""

import pytest

from tests.projects import BYTE_LEVEL, charsmap

UNK = "special_tokens: {unk: <unk>}\n"
BPE = "model: BPE\n" + UNK


def split(regex, more=""):
    return f"pre_tokenizer: {{type: Split, pattern: {{Regex: {regex}}}{more}}}\n" + BPE


def template(single, more=""):
    first = f"post_processor: {{type: TemplateProcessing, single: {single}{more}}}\n"
    return first + "special_tokens: {bos: <s>, eos: </s>, pad: <pad>}\n" + BYTE_LEVEL


def trainer(options, rest=BYTE_LEVEL):
    return f"trainer: {{{options}}}\n" + rest


def inserting(regex):
    return f"normalizer: {{type: Replace, pattern: {{Regex: '{regex}'}}, content: x}}\n" + BPE


def table(text):
    return f"normalizer: {{type: Precompiled, precompiled_charsmap: '{text}'}}\n" + BPE


def after_bytes(decoder):
    return f"decoder: [ByteLevel, {decoder}]\n" + BYTE_LEVEL


# The fault is on the first line of each recipe. The words must be in its message or its help.
# fmt: off
CASES = {
    "limit_alphabet_would_drop_bytes":
        (trainer("vocab_size: 300, limit_alphabet: 100"), "limit_alphabet"),
    "character_coverage_would_drop_bytes":
        (trainer("vocab_size: 300, character_coverage: 0.9"), "character_coverage"),
    "bpe_with_no_answer_for_unseen_text": ("model: BPE", "ByteLevel", "byte_fallback", "unk"),
    "wordpiece_without_unk": ("model: WordPiece", "special_tokens.unk"),
    "unigram_without_unk_even_with_byte_fallback":
        ("model: {type: Unigram, byte_fallback: true}", "special_tokens.unk"),
    "two_unknown_tokens": ("model: {type: BPE, unk_token: <u>}\n" + UNK, "<u>", "<unk>"),
    "byte_tokens_as_special_tokens":
        ("special_tokens: {additional: <0x41>}\nmodel: {type: BPE, byte_fallback: true}", "byte"),
    "byte_fallback_with_an_affix":
        ("model: {type: BPE, byte_fallback: true, end_of_word_suffix: </w>}", "affix"),
    "ignore_merges_would_read_text_as_a_byte":
        ("model: {type: BPE, byte_fallback: true, ignore_merges: true}", "ignore_merges"),
    "no_decoder_for_byte_level": ("decoder: null\n" + BYTE_LEVEL, "does not undo", "Ġ"),
    "byte_level_decoder_for_metaspace":
        ("decoder: ByteLevel\npre_tokenizer: Metaspace\n" + BPE, "does not undo"),
    "metaspace_decoder_without_split":
        ("decoder: Metaspace\npre_tokenizer: {type: Metaspace, split: false}\n" + BPE, "not undo"),
    "decoder_that_leaves_byte_tokens":
        ("decoder: Fuse\nmodel: {type: BPE, byte_fallback: true}", "<0xC3>"),
    "decoder_that_panics": ("decoder: [Fuse, {type: Strip, stop: 1}]\n" + BPE, "decoder"),
    "digits_after_byte_level":
        ("pre_tokenizer: [ByteLevel, Digits]\nmodel: BPE", "Digits", "ByteLevel", "last"),
    "splitting_after_the_byte_level_normalizer":
        ("pre_tokenizer: Punctuation\nnormalizer: ByteLevel\nmodel: BPE", "stand-ins"),
    "a_prefix_space_for_every_piece":
        ("pre_tokenizer: [Digits, {type: ByteLevel, add_prefix_space: true}]\nmodel: BPE", "piece"),
    "a_marker_for_every_piece": ("pre_tokenizer: [Digits, Metaspace]\n" + BPE, "Digits", "space"),
    "spaces_dropped_before_byte_level":
        ("pre_tokenizer: [Whitespace, ByteLevel]\nmodel: BPE", "Whitespace", "run together"),
    "spaces_removed_by_a_pattern_before_byte_level":
        ("pre_tokenizer: [{type: Split, pattern: {String: ' '}, behavior: Removed}, ByteLevel]\n"
         "model: BPE", "run together"),
    "spaces_dropped_before_metaspace":
        ("pre_tokenizer: [WhitespaceSplit, {type: Metaspace, prepend_scheme: first}]\n" + BPE,
         "run together"),
    "byte_level_twice": ("pre_tokenizer: [ByteLevel, ByteLevel]\nmodel: BPE", "both"),
    "metaspace_and_byte_level":
        ("pre_tokenizer: [Metaspace, ByteLevel]\nmodel: BPE", "Metaspace and ByteLevel"),
    "a_bare_string_as_a_pattern":
        ("pre_tokenizer: {type: Split, pattern: '\\d'}\n" + BPE, "{Regex: '\\d'}", "String"),
    "strip_accents_on_composed_text": ("normalizer: StripAccents\n" + BPE, "NFD"),
    "strip_accents_after_recomposing": ("normalizer: [NFD, NFC, StripAccents]\n" + BPE, "NFD"),
    "a_possessive_count": (split(r"'\p{N}{1,3}+'"), "{1,3}+"),
    "a_python_named_group": (split("'(?P<x>a)'"), "(?P<x>a)", "Oniguruma"),
    "a_python_escape_for_a_latin_letter": (split(r"'\xe9'"), r"\xe9"),
    "a_python_dotall_flag": (split("'(?s).'"), "(?s)."),
    "a_python_wide_escape": (split(r"'\U0001F600'"), r"\x{1F600}"),
    "a_regex_that_backtracks_without_end": (split("'(a+)+$'"), "backtracks"),
    "a_regex_that_backtracks_on_its_own_letters": (split("'(z+)+$'"), "backtracks"),
    "inserting_at_the_start": (inserting("^"), "Prepend"),
    "inserting_at_the_start_of_one_script": (inserting(r"^(?=\p{Han})"), "Prepend"),
    "inserting_before_one_word": (inserting("(?=foo)"), "Prepend"),
    "inserting_before_a_percentage": (inserting(r"(?=\d+%)"), "Prepend"),
    "a_table_that_is_not_base64": (table("xx"), "SentencePiece"),
    "a_table_with_a_trie_of_one_unit": (table("BAAAAAAAAAA="), "SentencePiece"),
    "a_table_cut_short": (table(charsmap("z", "long")[:-8]), "SentencePiece"),
    "a_decoder_that_strips_a_letter": (after_bytes("{type: Strip, content: ж, start: 1}"), "ж"),
    "a_decoder_that_rewrites_a_word":
        (after_bytes("{type: Replace, pattern: {String: foo}, content: bar}"), "foo"),
    "a_decoder_that_puts_spaces_around_added_tokens":
        ("decoder: WordPiece\nmodel: WordPiece\n" + UNK, "not undo"),
    "a_decoder_that_drops_digits":
        (after_bytes("{type: Replace, pattern: {Regex: '[0-9]'}, content: ''}"), "not undo"),
    "a_stride_that_panics_on_a_long_second_text":
        ("truncation: {max_length: 64, stride: 8, strategy: OnlyFirst}\n" + BYTE_LEVEL, "stride"),
    "an_added_token_that_normalizing_prefixes":
        ("added_tokens: {content: <x>, normalized: true}\nnormalizer: Prepend\nmodel: Unigram\n"
         + UNK, "▁<x>", "normalized: false"),
    "a_special_token_that_is_a_phrase":
        ("special_tokens: {eos: the end}\n" + BYTE_LEVEL, "ordinary text"),
    "byte_tokens_that_outscore_their_names":
        ("model: {type: Unigram, byte_fallback: true, vocab: [[a, -1], [<0x41>, 0]]}\n" + UNK,
         "<0x41>", "score"),
    "padding_with_an_ordinary_token":
        ("padding: {pad_token: foo}\nadded_tokens: foo\n" + BYTE_LEVEL, "special_tokens"),
    "pieces_of_length_zero": ("pre_tokenizer: {type: FixedLength, length: 0}\n" + BPE, "length"),
    "fewer_tokens_than_bytes": (trainer("vocab_size: 100"), "256"),
    "an_absurd_size": (trainer("vocab_size: 1e12"), "vocab_size", "10000000"),
    "a_shrinking_factor_of_one":
        (trainer("vocab_size: 99, shrinking_factor: 1.0", "model: Unigram\n" + UNK), "shrinking"),
    "a_suffix_for_wordpiece":
        (trainer("vocab_size: 99, end_of_word_suffix: </w>", "model: WordPiece\n" + UNK), "suffix"),
    "an_option_of_another_model": (trainer("vocab_size: 300, max_piece_length: 4"), "not apply"),
    "two_different_prefixes":
        (trainer("vocab_size: 99, continuing_subword_prefix: '@@'",
                 "model: {type: WordPiece, continuing_subword_prefix: '##'}\n" + UNK), "@@", "##"),
    "a_long_alphabet_entry":
        (trainer("vocab_size: 99, initial_alphabet: [Cl]", BPE), "Cl", "added_tokens"),
    "an_empty_token": ("special_tokens: {bos: ''}\n" + BYTE_LEVEL, "empty"),
    "a_repeated_token": ("special_tokens: {additional: [<s>, <s>]}\n" + BYTE_LEVEL, "twice"),
    "a_special_token_that_is_a_word": ("special_tokens: {pad: pad}\n" + BYTE_LEVEL, "<pad>"),
    "a_special_token_that_is_a_byte": ("special_tokens: {eos: Ċ}\n" + BYTE_LEVEL, "ByteLevel"),
    "a_special_token_that_normalizing_changes":
        ("special_tokens: {eos: {content: <EOS>, normalized: true}}\nnormalizer: Lowercase\n"
         + BYTE_LEVEL, "normalized: false"),
    "an_undeclared_template_token": (template("<bos> $A"), "<bos>", "special_tokens"),
    "a_template_without_the_text": (template("<s>"), "$A"),
    "a_template_with_the_text_twice": (template("$A $A"), "exactly once"),
    "a_pair_without_the_second_text": (template("$A", ", pair: $A </s>"), "$B"),
    "two_processors_that_add_tokens":
        ("post_processor: [BertProcessing, RobertaProcessing]\n"
         "special_tokens: {cls: <c>, sep: <s>}\n" + BYTE_LEVEL, "only one"),
    "add_eos_token_which_has_no_effect":
        ("wrapper: {add_eos_token: true}\n" + BYTE_LEVEL, "post_processor"),
    "padding_without_a_pad_token": ("padding: {}\n" + BYTE_LEVEL, "special_tokens.pad"),
    "padding_past_truncation":
        ("padding: {strategy: {Fixed: 7}, pad_to_multiple_of: 4}\ntruncation: {max_length: 7}\n"
         + template("$A"), "pad_to_multiple_of", "max_length"),
    "truncation_shorter_than_the_template":
        ("truncation: {max_length: 1}\n" + template("<s> $A </s>"), "max_length", "post_processor"),
    "a_stride_that_panics": ("truncation: {max_length: 8, stride: 8}\n" + BYTE_LEVEL, "stride"),
    "a_misspelled_model_option": ("model: {type: BPE, byte_fallbak: true}", "`byte_fallback`?"),
    "a_misspelled_trainer_option": (trainer("vocabsize: 300"), "`vocab_size`?"),
    "a_misspelled_section": ("normaliser: NFC\n" + BYTE_LEVEL, "`normalizer`?"),
    "a_misspelled_type": ("normalizer: {type: Stirp, strip_left: true}\n" + BPE, "`Strip`?"),
    "a_misspelled_key_in_a_sequence":
        ("normalizer: {type: Sequence, normalizers: [{type: Strip, strip_lft: true}]}\n" + BPE,
         "`strip_left`?"),
    "python_spelling_of_a_behavior":
        (split("a", ", behavior: merged_with_next"), "`MergedWithNext`?"),
    "a_merge_without_its_product":
        ("model: {type: BPE, vocab: {a: 0, b: 1}, merges: [a b]}\n" + UNK, "`a b`", "`ab`"),
    "duplicate_ids": ("model: {type: BPE, vocab: {a: 0, b: 0}, merges: []}\n" + UNK, "`a`", "`b`"),
    "a_hole_in_the_ids": ("model: {type: BPE, vocab: {a: 0, b: 2}, merges: []}\n" + UNK, "hole"),
    "a_repeated_merge":
        ("model: {type: BPE, vocab: [a, b, ab], merges: [a b, a b]}\n" + UNK, "`a b`"),
    "a_number_as_a_token": ("added_tokens: [010]\n" + BYTE_LEVEL, "'010'"),
    "a_decimal_as_a_token": ("added_tokens: [1.10]\n" + BYTE_LEVEL, "'1.10'"),
    "an_unquoted_bracket_token": ("special_tokens: {unk: [UNK]}\nmodel: BPE", "'[UNK]'"),
    "a_prefix_read_as_a_comment": ("description: ##\n" + BYTE_LEVEL, "'##'"),
    "a_token_cut_by_a_comment": ("added_tokens: x #y\n" + BYTE_LEVEL, "'x #y'"),
    "an_unquoted_template": ("post_processor: [CLS] $A [SEP]\n" + BPE, "'[CLS] $A [SEP]'"),
    "an_unquoted_at_sign": ("added_tokens: @@\n" + BPE, "'@@'"),
    "an_empty_value": ("normalizer:\n" + BYTE_LEVEL, "empty"),
    "a_backspace_for_a_word_boundary": (split('"\\bx"'), "single quotes"),
    "an_unknown_escape": (split('"\\s"'), "single quotes"),
    "a_python_object": ("name: !!python/object/apply:os.getcwd []\n" + BYTE_LEVEL, "tag"),
    "a_path_as_the_name": ("name: ../elsewhere\n" + BYTE_LEVEL, "not a path"),
    "a_template_from_outside_the_project":
        ("wrapper: {chat_template_file: " + __file__ + "}\n" + BYTE_LEVEL, "outside the project"),
    "a_chat_template_that_is_not_jinja":
        ("wrapper: {chat_template: '{% if %}'}\n" + BYTE_LEVEL, "Jinja"),
    "a_glob_that_matches_nothing": ("corpus: '*.nothing'\n" + BYTE_LEVEL, "*.nothing"),
    "extend_without_a_base": ("extend: {new_tokens: 5}\nmodel: {type: BPE, vocab: [a]}", "base"),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_refuses(project, name):
    body, *words = CASES[name]
    faults = project.faults(body)
    fault = faults[0]
    assert (fault.location.path, fault.location.line) == (str(project.recipe), 1), str(fault)
    assert [word for word in words if word not in f"{fault.message} {fault.help}"] == [], str(fault)
    assert len(faults) == 1 or name == "extend_without_a_base", "\n".join(map(str, faults))


def test_a_pattern_in_a_block_would_end_in_a_line_break(project):
    body = "pre_tokenizer:\n  type: Split\n  pattern:\n    Regex: |\n      \\w+\n" + BPE
    assert "`|-`" in project.faults(body)[0].help


def test_a_key_given_twice_names_both_lines(project):
    assert "lines 1 and 3" in project.faults("model: BPE\n" + BYTE_LEVEL)[0].message


def test_all_faults_come_at_once_in_the_order_of_their_lines(project):
    faults = project.faults(
        """
        corpus: absent.txt
        normalizer: NFC
        pre_tokenizer: [ByteLevel, Digits]
        model: BPE
        trainer:
          vocab_size: many
          min_frequncy: 2
        wraper: {}
        """
    )
    places = [(fault.location.line, fault.location.column) for fault in faults]
    assert places == [(1, 9), (3, 28), (6, 15), (7, 3), (8, 1)]
    assert str(faults[3]).splitlines()[2:] == [
        "  |",
        "7 |   min_frequncy: 2",
        "  |   ^^^^^^^^^^^^",
        "help: did you mean `min_frequency`?",
    ]


def test_an_alias_bomb_is_refused(project):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 30)]
    assert "values" in project.faults("\n".join(["a0: &a0 x", *levels]))[0].message


@pytest.mark.parametrize("body", ["a: " + "[" * 100_000, "a: &a [*a]"], ids=["deep", "endless"])
def test_unbounded_nesting_is_refused(project, body):
    assert project.faults(body)[0].location.line == 1


def test_a_link_cannot_bring_in_a_file_from_outside(project, tmp_path_factory):
    secret = tmp_path_factory.mktemp("outside") / "secret"
    secret.write_text("hunter2")
    (project.folder / "link").symlink_to(secret)
    for body in (
        "wrapper: {chat_template_file: link}\n" + BYTE_LEVEL,
        "model: {type: WordLevel, vocab: link}\n" + UNK,
        "pre_tokenizer: {type: Lexicon, words: link}\n" + BPE,
    ):
        assert "outside the project" in project.refusal(body)


# These need the corpus, so only a build finds them.
# fmt: off
BY_CORPUS = {
    "a_size_the_corpus_cannot_fill": (trainer("vocab_size: 1000"), "hello world", "265"),
    "a_size_below_the_alphabet":
        (trainer("vocab_size: 3", "model: Unigram\n" + UNK), "abcdefghij", "smallest possible"),
    "an_empty_corpus": (BYTE_LEVEL, "\n\n", "text.txt"),
    "latin_1": (BYTE_LEVEL, b"fine\ncaf\xe9\n", "text.txt:2"),
    "utf_16": (BYTE_LEVEL, "hello\n".encode("utf-16-le"), "text.txt"),
    "a_pattern_that_drops_corpus_text":
        (split("'[A-Z]'", ", behavior: Removed, invert: true"), "C(N)", "does not cover"),
    "words_too_long_for_wordpiece":
        ("model: WordPiece\n" + UNK, "ACGT" * 3000, "max_input_chars_per_word"),
    "an_id_that_would_not_survive_loading":
        ("model: {type: BPE, vocab: [a, b]}\nadded_tokens: {content: <x>, id: 100}\n" + UNK,
         "a", "not 100"),
    "lossless_with_nfc": ("normalizer: NFC\nexpect: {lossless: true}\n" + BYTE_LEVEL, "a", "NFC"),
    "lossless_with_an_affix_that_text_can_hold":
        ("pre_tokenizer: WhitespaceSplit\nmodel: WordPiece\nexpect: {lossless: true}\n" + UNK,
         "a ##b ab", "`##`"),
}
# fmt: on


@pytest.mark.parametrize("name", BY_CORPUS)
def test_a_build_refuses(project, name):
    body, text, word = BY_CORPUS[name]
    assert word in project.refusal(body, text)


def test_a_wrong_evaluation_column_shows_before_any_training(project):
    (project.folder / "test.jsonl").write_text('{"body": "a"}\n')
    body = "evaluation: {files: test.jsonl, column: words}\n" + trainer("vocab_size: 9000")
    assert "`words`" in project.refusal(body)  # training would refuse the size


def test_a_no_break_space_is_named_though_the_parser_stumbles_later(project):
    faults = project.faults("description:\xa0mine\n\n# a comment\n\n" + BYTE_LEVEL)
    assert "no-break space on line 1" in faults[0].help
