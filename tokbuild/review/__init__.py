"""What a change does to a tokenizer, and how tokenizers compare."""
