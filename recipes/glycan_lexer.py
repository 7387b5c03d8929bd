"""The lexer that glycan.yaml stands in for. It needs `pip install glyles`.

tokbuild lexicon recipes/glycan_lexer.py:lex recipes/data/glycans-test.txt.xz \\
    --against build/glycan
"""

from antlr4 import InputStream
from glyles.iupac.IUPACLexer import IUPACLexer


def lex(glycan: str) -> list[str]:
    lexer = IUPACLexer(InputStream(glycan))
    lexer.removeErrorListeners()
    return [token.text for token in lexer.getAllTokens()]
