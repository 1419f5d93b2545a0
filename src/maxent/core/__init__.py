"""The one convex problem behind every model: designs, prior, objective and fit report."""
