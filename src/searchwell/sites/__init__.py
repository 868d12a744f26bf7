"""One site as a whole: asking it, listing its pages, and saving it to a folder."""
