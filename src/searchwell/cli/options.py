"""The options that `search` and `ask` share. Each is a tool argument, and is checked there."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = (
    click.argument("words", nargs=-1, required=True),
    click.option("--category", help="general, news, it or science."),
    click.option("--time-range", help="day, week, month or year."),
    click.option("--language", help="Such as en or pt-BR."),
    click.option("--include", "include_domains", multiple=True, help="Only this site; repeatable."),
    click.option("--exclude", "exclude_domains", multiple=True, help="Not this site; repeatable."),
    click.option("--domain-profile", help="Site preferences, such as homelab or dev."),
)


def query_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def query_arguments(words: tuple[str, ...], options: dict[str, Any]) -> dict[str, Any]:
    joined = {k: ",".join(v) if isinstance(v, tuple) else v for k, v in options.items()}
    return {"query": " ".join(words), **joined}
