"""A lexer's words and patterns, compiled to one regex."""
