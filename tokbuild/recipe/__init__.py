"""YAML to a recipe, and a recipe to a resolved pipeline."""
