"""Pages cut from a site's llms-full.txt."""
