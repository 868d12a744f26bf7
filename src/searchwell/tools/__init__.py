"""The tools, and the one path that every call takes."""
