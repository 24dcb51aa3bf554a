"""From answers and checked labels to shares with intervals."""
