"""Folds, the search for a prior and held-out scores, for every job."""
