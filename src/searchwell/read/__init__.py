"""Reading a URL: the sources, the loop over them, and views of the result."""
