"""Volumes, judged slice by slice by a classifier that was taught single slices."""
