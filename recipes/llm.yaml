# yaml-language-server: $schema=recipe.schema.json
# For a new language model of prose and code, to be served by transformers and by llama.cpp.
# For your own text: tokbuild init NAME --template llm --corpus PATH
description: Byte-level BPE with ChatML, tool calls and fill-in-the-middle

corpus:
  - data/english-train.txt.xz
  - files: data/python-train.txt.xz
    sample_by: document # whole files, so that line breaks and indentation are learned

pre_tokenizer:
  # Digits one by one. It lets runs of words through, which `superwords` needs.
  - {type: Split, pattern: {Preset: exaone}}
  - ByteLevel
model: BPE
trainer:
  vocab_size: 4096
  superwords: 0 # 0.2 lets the last fifth of the tokens span words, for fewer tokens in all
  whole_characters: true # no token mixes a part of one character with another
  portable: true
runtimes: [llama.cpp] # the bundle gets a GGUF vocabulary, whose ids the build compares

special_tokens:
  position: last
  eos: <|im_end|> # ends a turn, and so ends generation
  pad: <|pad|>
  additional:
    - <|endoftext|> # ends a document in pretraining
    - <|im_start|>
    # Fill in the middle: <|fim_prefix|>before<|fim_suffix|>after<|fim_middle|>between
    - <|fim_prefix|>
    - <|fim_middle|>
    - <|fim_suffix|>
    - <|file_sep|>
  reserved: 52 # spare ids for later, so that the embedding need not grow
# These are not special, so they stay in decoded text, where a server looks for them.
added_tokens: [<tool_call>, </tool_call>, <tool_response>, </tool_response>]

wrapper:
  model_max_length: 32768
  # ChatML. Tools are listed in the system turn, and their results come back in a user turn.
  chat_template: |-
    {%- set has_system = messages and messages[0].role == 'system' %}
    {%- if has_system or tools %}
      {{- '<|im_start|>system\n' }}
      {%- if has_system %}
        {{- messages[0].content + ('\n\n' if tools else '') }}
      {%- endif %}
      {%- if tools %}
        {{- 'You can use these tools:\n<tools>\n' }}
        {%- for tool in tools %}
          {{- tool | tojson + '\n' }}
        {%- endfor %}
        {{- '</tools>\nTo call one, write:\n<tool_call>\n' }}
        {{- '{"name": NAME, "arguments": ARGUMENTS}\n</tool_call>' }}
      {%- endif %}
      {{- '<|im_end|>\n' }}
    {%- endif %}
    {%- for message in (messages[1:] if has_system else messages) %}
      {%- if message.role == 'tool' %}
        {{- '<|im_start|>user\n<tool_response>\n' + message.content + '\n</tool_response>' }}
      {%- else %}
        {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
      {%- endif %}
      {%- for entry in message.tool_calls or [] %}
        {%- set call = entry.function or entry %}
        {{- '\n' if message.content or not loop.first else '' }}
        {{- '<tool_call>\n{"name": ' + call.name | tojson + ', "arguments": ' }}
        {{- call.arguments if call.arguments is string else call.arguments | tojson }}
        {{- '}\n</tool_call>' }}
      {%- endfor %}
      {{- '<|im_end|>\n' }}
    {%- endfor %}
    {%- if add_generation_prompt %}
      {{- '<|im_start|>assistant\n' }}
    {%- endif %}

evaluation:
  - data/english-test.txt.xz
  - {files: data/python-test.txt.xz, sample_by: document}
expect:
  lossless: true
  examples:
    - text: "if x:\n        return 2024<|fim_suffix|>"
      tokens: [if, " x", ":\n", "       ", " return", " ", "2", "0", "2", "4", <|fim_suffix|>]
