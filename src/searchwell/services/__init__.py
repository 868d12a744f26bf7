"""Clients of what the operator runs: chat models and Kiwix."""
