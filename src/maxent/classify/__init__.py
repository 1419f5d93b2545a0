"""Classifiers: the model, its training, and its scores, explanations and plots."""
