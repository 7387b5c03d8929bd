"""Tokenizer files to checks and figures."""
