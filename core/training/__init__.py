"""Training the two papers' networks on base classes."""
