"""Tagging sequences: the model, its fit, its scores and its files."""
