"""A local Chromium. Only this package imports the `browser` extra, and only on first use."""
