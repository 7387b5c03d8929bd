description: BPE over amino acids

# A sequence has no words, so there is no pre-tokenizer: a token is any frequent run of residues.
model: BPE
trainer:
  vocab_size: 8000
  max_token_length: 8 # keeps a family that is common in the corpus from becoming a few huge tokens
  # Every residue, ambiguity code, stop and gap gets a token, even if the corpus lacks it.
  initial_alphabet: [
    A, C, D, E, F, G, H, I, K, L, M, "N", P, Q, R, S, T, V, W, "Y", O, U, B, J, X, Z, "*", "-",
  ]

special_tokens:
  cls: <cls>
  pad: <pad>
  eos: <eos>
  unk: <unk>
  mask: <mask>
post_processor:
  type: TemplateProcessing
  single: <cls> $A <eos>

wrapper:
  model_max_length: 1024

expect:
  max_unknown_rate: 0
