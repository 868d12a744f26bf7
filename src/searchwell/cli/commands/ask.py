from typing import Any

import click

from searchwell.cli.options import query_arguments, query_options
from searchwell.cli.output import json_option, show
from searchwell.cli.running import call_tool
from searchwell.tools.research import search_and_summarize


@click.command()
@query_options
@click.option("--pages", "fetch_count", type=int, default=3, help="How many results to read.")
@json_option
def command(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search, then print the passages that answer, or a summary with Ollama."""
    show(call_tool(search_and_summarize, query_arguments(words, options)), as_json=as_json)
