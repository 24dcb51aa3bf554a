"""Open projects and their jobs, which carry on whether or not a page is watching."""
