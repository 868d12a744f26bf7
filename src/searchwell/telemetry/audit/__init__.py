"""A signed hash chain of every tool call: its format, its writer and its verifier."""
