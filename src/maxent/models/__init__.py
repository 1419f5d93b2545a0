"""Fitted models: an encoder, weights and labels, and the work of training and using them."""
