"""The ways to lay out features: a classifier's labels, listed candidates, and a sample's rows."""
