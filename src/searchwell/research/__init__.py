"""Search, then read."""
