"""Adapting a model's tensors, with torch."""
