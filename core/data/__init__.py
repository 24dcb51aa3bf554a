"""Files to pixels, labelled collections and projects."""
