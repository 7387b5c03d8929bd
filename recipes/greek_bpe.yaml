# yaml-language-server: $schema=recipe.schema.json
#
# Build it:   tokbuild build recipes/greek_bpe.yaml
# Try it:     tokbuild show build/greek_bpe "Αυτό είναι ένα παράδειγμα"
description: Byte-level BPE for modern Greek

# A file, folder or glob, relative to this recipe; plain or compressed. Each line is a document.
corpus: data/greek-train.txt.xz

# Greek accents can be typed as one character or as two. NFC makes them one, so both get the same
# tokens. The build lists this as the one thing that decoding does not give back.
normalizer: NFC

pre_tokenizer:
  # Cut the text into words, each with the space before it. No token crosses a cut.
  - {type: Split, pattern: {Preset: multilingual}}
  # Work on bytes, so that text in any script can be encoded. tokenizer.json then spells
  # " είναι" as ĠÎµÎ¯Î½Î±Î¹; `show`, `vocab` and vocab.tsv give the readable form.
  - ByteLevel

model: BPE
trainer:
  vocab_size: 8000   # exact: the 3 special tokens, the 256 bytes and 7,741 merges
  min_frequency: 2

# Ids follow this order, from 0. The decoder is derived, so it always matches the pipeline.
special_tokens:
  bos: <s>
  eos: </s>
  pad: <pad>

# Tokens are named, and their ids looked up.
post_processor:
  type: TemplateProcessing
  single: <s> $A </s>

wrapper:
  model_max_length: 4096

# The recipe's own tests, measured on text that training never saw. A miss fails the build.
evaluation: data/greek-test.txt.xz
expect:
  max_tokens_per_word: 1.5
  examples:
    - {text: Αυτό είναι, tokens: [Αυτό, " είναι"]}
    - {text: Επιλέξτε το αρχείο., max_tokens: 4}
