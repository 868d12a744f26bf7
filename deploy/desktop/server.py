"""Starts Searchwell with the settings from Claude Desktop's form."""

import os

from searchwell.cli import main

# Elsewhere an empty address is refused as a mistake. Here it is a field left blank.
if not os.environ.get("SEARXNG_URL", "").strip():
    os.environ.pop("SEARXNG_URL", None)
main()
