"""What a visitor sees and can do. A module per section builds its frozen view model."""
