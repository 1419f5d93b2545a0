"""The one convex problem behind every model: its prior, its design protocol, its proof and its report."""
