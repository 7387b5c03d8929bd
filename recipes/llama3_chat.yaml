# yaml-language-server: $schema=recipe.schema.json
# In the style of Llama 3: byte-level BPE, control tokens at the end, and a chat template.
# For your own text: tokbuild init NAME --template llama3 --corpus PATH
description: Byte-level BPE with a chat template

corpus:
  files: data/english-train.txt.xz
  sample_by: document # whole files, so that line breaks are learned too

pre_tokenizer:
  # Llama 3's own pattern, `llama3`, cuts vowel marks off their words. llama.cpp has both.
  - {type: Split, pattern: {Preset: qwen35}}
  - ByteLevel
model: BPE
trainer:
  vocab_size: 4096

special_tokens:
  position: last
  bos: <|begin_of_text|>
  eos: <|eot_id|> # ends a turn, and so ends generation
  pad: <|pad|>
  additional: [<|end_of_text|>, <|start_header_id|>, <|end_header_id|>]
  reserved: 26 # spare ids for later, so that the embedding need not grow
post_processor:
  type: TemplateProcessing
  single: <|begin_of_text|> $A

wrapper:
  model_max_length: 8192
  # The template writes the first token itself. `apply_chat_template` knows that; if you encode its
  # text yourself, pass `add_special_tokens=False`.
  chat_template: |-
    {{- bos_token }}
    {%- for message in messages %}
      {{- '<|start_header_id|>' + message.role + '<|end_header_id|>\n\n' }}
      {{- message.content + eos_token }}
    {%- endfor %}
    {%- if add_generation_prompt %}
      {{- '<|start_header_id|>assistant<|end_header_id|>\n\n' }}
    {%- endif %}

evaluation: data/english-test.txt.xz
expect:
  lossless: true
  max_tokens_per_word: 1.4
  examples:
    - text: Open the file.<|eot_id|>
      tokens: [Open, " the", " file", ".", <|eot_id|>]
