"""Rebuilds the model that finds the main content of a web page."""
