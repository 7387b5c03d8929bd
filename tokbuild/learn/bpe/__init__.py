"""The merge loop, which BPE, WordPiece and `extend` share, and applying merges."""
