"""What `search` and `ask` share. Most options are tool arguments, and are checked as such."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from searchwell.app import App
from searchwell.cli.output import json_option, show
from searchwell.cli.running import call, run
from searchwell.local.library import Library
from searchwell.text import one_line
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool

F = TypeVar("F", bound=Callable[..., Any])


def source_option(help: str) -> Callable[[F], F]:
    folder = click.Path(exists=True, file_okay=False, path_type=Path)
    return click.option("--source", "sources", multiple=True, type=folder, help=help)


_OPTIONS = (
    click.argument("words", nargs=-1, required=True),
    source_option("Search this folder and nothing else; repeatable."),
    click.option("--category", help="general, news, it, science or local."),
    click.option("--time-range", help="day, week, month or year."),
    click.option("--language", help="Such as en or pt-BR."),
    click.option("--include", "include_domains", multiple=True, help="Only this site; repeatable."),
    click.option("--exclude", "exclude_domains", multiple=True, help="Not this site; repeatable."),
    click.option("--domain-profile", help="Site preferences, such as homelab or dev."),
    json_option,
)


def query_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def query(
    make: Callable[[Core], Tool[Any]],
    *,
    words: tuple[str, ...],
    sources: tuple[Path, ...],
    as_json: bool,
    **options: Any,
) -> None:
    arguments = {k: ",".join(v) if isinstance(v, tuple) else v for k, v in options.items()}
    only = {"local_sources": sources, "search_backend": "local", "kiwix_url": None}

    async def work(app: App) -> Answer:
        category = (arguments["category"] or "").strip().lower()
        if app.library and app.core.searcher.backends.is_local([category]):
            await index(app.library)
        return await call(app, make(app.core), {"query": " ".join(words), **arguments})

    show(run(work, overrides=only if sources else None), as_json=as_json)


async def index(library: Library) -> None:
    """Before the call, whose deadline a first indexing could outlast."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Indexing", total=None)
            skipped = await library.refresh(lambda n, of: bar.update(task, completed=n, total=of))
    else:
        skipped = await library.refresh()
    for line in skipped:
        click.echo(f"Skipped {one_line(line)}", err=True)
