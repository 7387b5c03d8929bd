description: BPE over characters with byte fallback, in the style of Llama 2

# A space is written ▁, and one is put first, so that a word is the same at the start of a text.
# Prepend does that as SentencePiece and llama.cpp do; Metaspace's own prefix differs from theirs.
normalizer: Prepend
pre_tokenizer:
  - {type: Metaspace, prepend_scheme: never}
  - {type: Digits, individual_digits: true}
model:
  type: BPE
  byte_fallback: true
trainer:
  vocab_size: 32000
  character_coverage: 0.99995 # rarer characters are left to the bytes
  max_token_length: 16

special_tokens:
  unk: <unk>
  bos: <s>
  eos: </s>
post_processor:
  type: TemplateProcessing
  single: <s> $A

wrapper:
  model_max_length: 4096

expect:
  max_unknown_rate: 0
