"""Heads: descriptors and labels to scores."""
