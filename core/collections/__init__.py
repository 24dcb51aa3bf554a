"""Folders, ZIPs and tables of labels to named, labelled files."""
