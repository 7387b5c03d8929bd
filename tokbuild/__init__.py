"""Build verified, repeatable tokenizers from YAML recipes."""
