"""A web page to its main content: parse, drop the hidden, cut into blocks, choose, convert."""
