"""Finding objects in a microscope field, from a few boxes."""
