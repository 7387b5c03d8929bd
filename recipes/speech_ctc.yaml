# yaml-language-server: $schema=recipe.schema.json
# In the style of wav2vec2: a token for each character, and | between words.
# For your own transcripts: tokbuild init NAME --template ctc --corpus PATH
description: Characters of transcripts, as labels for a speech model with a CTC head

corpus: data/english-train.txt.xz

# Keep what can be heard: letters, their marks, digits and apostrophes.
normalizer:
  - NFC
  - {type: Lowercase, final_sigma: true}
  - {type: Replace, pattern: {String: "’"}, content: "'"}
  - {type: Replace, pattern: {Regex: '[^\p{L}\p{M}\p{N}'']+'}, content: " "}
  - Strip
  - {type: Replace, pattern: {String: " "}, content: "|"}
pre_tokenizer: {type: Split, pattern: {Regex: '[\s\S]'}} # a piece for each character
model: WordLevel
trainer:
  vocab_size: 10000 # room for every character of the corpus; `min_frequency` drops rare ones
  allow_smaller: true

special_tokens:
  pad: <pad> # the blank, with id 0
  unk: <unk>

# Collapses repeats, drops blanks, and turns | into a space. Decode with skip_special_tokens=False:
# otherwise the blank goes first, and a double letter becomes a single one.
decoder: CTC

evaluation: data/english-test.txt.xz
expect:
  max_unknown_rate: 0.0001
  examples:
    - {text: "Don’t go!", tokens: [d, o, "n", "'", t, " ", g, o]}
