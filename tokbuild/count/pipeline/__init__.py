"""A normalizer and pre-tokenizer, compiled to stages that run over many chunks at once."""
