"""The installer, and what remakes the files in assets/."""
