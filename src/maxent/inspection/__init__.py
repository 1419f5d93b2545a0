"""Looking inside a fitted model, in the ways that classifiers and taggers share."""
