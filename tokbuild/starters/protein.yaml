description: BPE over amino acids

# No pre-tokenizer: a sequence is one word, and merges find its motifs.
model: BPE
trainer:
  vocab_size: 8000
  max_token_length: 12
  # The twenty amino acids, the rare two and the codes for ambiguity, seen in the corpus or not.
  initial_alphabet: [A, C, D, E, F, G, H, I, K, L, M, N, P, Q, R, S, T, V, W, Y, U, O, B, J, X, Z]

special_tokens:
  pad: <pad>
  unk: <unk>
  cls: <cls>
  eos: <eos>
  mask: <mask>

post_processor:
  type: TemplateProcessing
  single: <cls> $A <eos>

expect:
  max_unknown_rate: 0
