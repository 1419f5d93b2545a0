"""Models in which each candidate has its own row of features: choice models, and feature functions."""
