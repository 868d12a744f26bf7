"""Office files: each is mended where anydoc would misread it, and then anydoc reads it."""
