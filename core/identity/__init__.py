"""Which images are the same picture."""
