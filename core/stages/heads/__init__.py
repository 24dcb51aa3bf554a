"""Heads: a scaled support set to the weights that score it."""
