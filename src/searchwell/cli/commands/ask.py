from typing import Any

import click

from searchwell.cli.querying import query, query_options
from searchwell.tools.research import ask


@click.command()
@query_options
@click.option("--pages", "fetch_count", type=int, help="Results to read: 1 to 5; 3 by default.")
@click.option("--max-chars", type=int, help="Characters from each page; 1200, or 4000 for Ollama.")
def command(**options: Any) -> None:
    """Search, then print the passages that answer, or a summary with Ollama."""
    query(ask, **options)
