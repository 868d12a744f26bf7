from typing import Any

import click

from searchwell.cli.options import query_arguments, query_options
from searchwell.cli.output import json_option, show
from searchwell.cli.running import call_tool
from searchwell.tools.search import search


@click.command()
@query_options
@click.option("-n", "--num-results", type=int, help="1 to 20; 5 by default.")
@click.option("--page", type=int)
@json_option
def command(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """List the results for a query."""
    show(call_tool(search, query_arguments(words, options)), as_json=as_json)
