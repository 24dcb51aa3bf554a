"""One module per tab. Each yields its sections as they become ready, and steps of progress."""
