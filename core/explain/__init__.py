"""What moved the model, and what its layers see."""
