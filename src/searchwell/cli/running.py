"""What every command does around its own work: settings, logs, the event loop, failure."""

import asyncio
import io
import os
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from searchwell.app import App, open_app
from searchwell.call import Call
from searchwell.errors import SearchwellError
from searchwell.policy.redaction import Redactor
from searchwell.settings import Settings, load
from searchwell.telemetry import logs
from searchwell.text import scrub
from searchwell.tools.core import Core
from searchwell.tools.tool import Answer, Tool

T = TypeVar("T")


@contextmanager
def reported() -> Iterator[None]:
    """Our errors end the command with their message and exit code 1."""
    try:
        yield
    except SearchwellError as error:
        raise click.ClickException(scrub(error.in_full())) from error


def configured(overrides: Mapping[str, Any] | None = None) -> Settings:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with reported():
        settings = load(os.environ).model_copy(update=overrides)
    logs.configure(settings.log_level, settings.log_format, Redactor(settings.secrets()))
    return settings


def run(
    work: Callable[[App], Awaitable[T]],
    *,
    serving: bool = False,
    overrides: Mapping[str, Any] | None = None,
) -> T:
    settings = configured(overrides)

    async def main() -> T:
        async with open_app(settings, serving=serving) as app:
            # The app's redactor learns more secrets than the settings hold: the bearer tokens.
            logs.configure(settings.log_level, settings.log_format, app.telemetry.redactor)
            result = await work(app)
            if not serving and (advice := app.core.ranker.advice()):
                click.echo(advice, err=True)
            return result

    with reported(), asyncio.Runner(loop_factory=_new_loop) as runner:
        return runner.run(main())


async def call(app: App, tool: Tool[Any], arguments: Mapping[str, Any]) -> Answer:
    """The path that an MCP call takes, less the fence."""
    reply = await app.toolbox([tool], fenced=False).invoke(tool.name, arguments, Call("cli"))
    if reply.answer is None:
        raise click.ClickException(reply.text)
    return reply.answer


def call_tool(make: Callable[[Core], Tool[Any]], arguments: Mapping[str, Any]) -> Answer:
    return run(lambda app: call(app, make(app.core), arguments))


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
