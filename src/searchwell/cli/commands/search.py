from typing import Any

import click

from searchwell.cli.querying import query, query_options
from searchwell.tools.search import search


@click.command()
@query_options
@click.option("-n", "--num-results", type=int, help="1 to 20; 5 by default.")
@click.option("--page", type=int)
def command(**options: Any) -> None:
    """List the results for a query."""
    query(search, **options)
