"""Adding tokens to an existing tokenizer."""
