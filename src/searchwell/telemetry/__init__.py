"""`observe` marks the seams; sinks turn what it sees into logs and the like."""
