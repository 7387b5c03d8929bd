description: BPE over characters with byte fallback, in the style of Llama 2

pre_tokenizer:
  # A space is written ▁, and one is put first, so that a word is the same at the start of a text.
  # With `never`, a text's own leading space survives decoding.
  - {type: Metaspace, prepend_scheme: first}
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
