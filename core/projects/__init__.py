"""Work that saves itself: the working folder, the portable file, and classifying from them."""
