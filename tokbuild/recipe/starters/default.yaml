description: Byte-level BPE for any language

# No normalizer, so every byte comes back. `normalizer: NFC` would unify accents typed two ways.
pre_tokenizer:
  # Cut the text into words, each with the space before it. No token crosses a cut.
  - {type: Split, pattern: {Preset: multilingual}}
  # Work on bytes, so that any text can be encoded.
  - ByteLevel

model: BPE
trainer:
  vocab_size: 32000

# Ids follow this order, from 0.
special_tokens:
  bos: <s>
  eos: </s>
  pad: <pad>

# To put them around every text:
# post_processor: {type: TemplateProcessing, single: <s> $A </s>}

# The recipe's own tests; a miss fails the build. `evaluation` names held-out text for them.
expect:
  lossless: true
