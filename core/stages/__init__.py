"""From descriptors to scores: parts, orientation, scaling and a head, in that order."""
