"""Word boundaries: pattern presets, automata, lexicons and pre-split words."""
