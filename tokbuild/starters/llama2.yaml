description: BPE over characters with byte fallback, in the style of Llama 2

pre_tokenizer:
  - Metaspace   # a space is written ▁ and starts a word
  - {type: Digits, individual_digits: true}

model: {type: BPE, byte_fallback: true}   # a rare character is spelled as bytes, not lost
trainer:
  vocab_size: 32000
  character_coverage: 0.99995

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
