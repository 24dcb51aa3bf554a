"""Encoders: image to layer maps to descriptor."""
