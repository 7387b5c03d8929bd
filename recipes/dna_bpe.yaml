# yaml-language-server: $schema=recipe.schema.json
# DNA, one stretch a line or in a FASTA file.
# For your own text: tokbuild init NAME --template dna --corpus PATH
description: BPE over nucleotide sequences

corpus: data/dna-train.txt.xz

# Genome files mark repeats in lower case, which would double the alphabet.
normalizer:
  - {type: Replace, pattern: {String: a}, content: A}
  - {type: Replace, pattern: {String: c}, content: C}
  - {type: Replace, pattern: {String: g}, content: G}
  - {type: Replace, pattern: {String: t}, content: T}
  - {type: Replace, pattern: {String: "n"}, content: "N"}

# An unknown base stands alone, so that no tokens are spent on the gaps of an assembly.
# For k-mers of one length, see dna_kmer.yaml.
pre_tokenizer: {type: Split, pattern: {String: "N"}}
model: BPE
trainer:
  vocab_size: 1024
  max_token_length: 16
  initial_alphabet: [A, C, G, T, "N", R, "Y", S, W, K, M, B, D, H, V] # with the ambiguity codes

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
  model_max_length: 512

evaluation: data/dna-test.txt.xz
expect:
  max_unknown_rate: 0
  min_bytes_per_token: 4.0
  examples:
    - {text: ATGAAACGCATTAGCACCACCATT, max_tokens: 7}
    - {text: aNnT, tokens: [A, "N", "N", T]}
