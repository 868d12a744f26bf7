"""Backends, and the searcher that caches, filters and orders what they find."""
