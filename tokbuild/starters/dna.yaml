description: BPE over DNA bases

# Genome files mark repeats in lower case, which would double the alphabet.
normalizer:
  - {type: Replace, pattern: {String: a}, content: A}
  - {type: Replace, pattern: {String: c}, content: C}
  - {type: Replace, pattern: {String: g}, content: G}
  - {type: Replace, pattern: {String: t}, content: T}
  - {type: Replace, pattern: {String: n}, content: N}

# No pre-tokenizer: a sequence is one word. For k-mers, use {type: FixedLength, length: 6}.
model: BPE
trainer:
  vocab_size: 4096
  max_token_length: 32
  initial_alphabet: [A, C, G, T, N]

special_tokens:
  pad: '[PAD]'
  unk: '[UNK]'
  cls: '[CLS]'
  sep: '[SEP]'
  mask: '[MASK]'

post_processor:
  type: TemplateProcessing
  single: '[CLS] $A [SEP]'

expect:
  max_unknown_rate: 0.001
