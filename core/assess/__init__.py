"""How far to trust a classifier."""
