description: Byte-level BPE for any language

# No normalizer, so every byte comes back. `normalizer: NFC` would unify accents typed two ways.
pre_tokenizer:
  # Cut the text into words, each with the space before it. No token crosses a cut. This pattern
  # keeps combining marks in their word, and llama.cpp and Ollama have it built in.
  - {type: Split, pattern: {Preset: qwen35}}
  # Work on bytes, so that any text can be encoded.
  - ByteLevel

model: BPE
trainer:
  vocab_size: 32000
  whole_characters: true # no token holds a character and a part of another
  portable: true # number the bytes as tekken needs them

# Ids follow this order, from 0.
special_tokens:
  bos: <s>
  eos: </s>
  pad: <pad>

# To put them around every text:
# post_processor: {type: TemplateProcessing, single: <s> $A </s>}

# To write their files into the bundle, and compare ids there:
# runtimes: [llama.cpp, tiktoken]

# The recipe's own tests; a miss fails the build. `evaluation` names held-out text for them.
expect:
  lossless: true
