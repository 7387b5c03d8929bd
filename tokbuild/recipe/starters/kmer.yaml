description: Every 6-mer of DNA, and single bases for what is left over

# Genome files mark repeats in lower case.
normalizer:
  - {type: Replace, pattern: {String: a}, content: A}
  - {type: Replace, pattern: {String: c}, content: C}
  - {type: Replace, pattern: {String: g}, content: G}
  - {type: Replace, pattern: {String: t}, content: T}
  - {type: Replace, pattern: {String: "n"}, content: "N"}

# Nothing is learned: the vocabulary is all 4,096 k-mers, the four bases and `singles`.
# The pre-tokenizer follows from it. A tail, or a short stretch before an N, becomes single bases.
model:
  type: WordLevel
  vocab:
    alphabet: ACGT
    length: 6
    singles: NRYSWKMBDHV # the unknown base and the ambiguity codes

# YAML would read an unquoted [UNK] as a list.
special_tokens:
  unk: "[UNK]"
  cls: "[CLS]"
  sep: "[SEP]"
  pad: "[PAD]"
  mask: "[MASK]"
post_processor:
  type: TemplateProcessing
  single: "[CLS] $A [SEP]"

wrapper:
  model_max_length: 1024
