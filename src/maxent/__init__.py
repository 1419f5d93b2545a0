"""Maximum-entropy models, fitted to a verified optimum."""
