"""Recipes that fit the schema and are still refused."""
