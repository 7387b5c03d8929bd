"""The defaults that a recipe leaves out, derived from what it says."""
