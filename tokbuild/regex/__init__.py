"""Oniguruma's regular subset: parser, NFA, DFA and character classes."""
