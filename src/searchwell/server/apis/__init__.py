"""One file for each foreign API: parse, call the core, render."""
