"""The typed table, a reader for each format, the writers and the model file."""
