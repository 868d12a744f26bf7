"""Picks the sinks. One that is not configured drops out here."""

from contextlib import AsyncExitStack

from searchwell.keys import SigningKey
from searchwell.redaction import Redactor
from searchwell.settings import Settings
from searchwell.telemetry.log_sink import LogSink
from searchwell.telemetry.observe import Sink, Telemetry


async def build_telemetry(
    settings: Settings, stack: AsyncExitStack, *, key: SigningKey, serving: bool
) -> Telemetry:
    # A command prints its own outcome.
    sinks: list[Sink] = [LogSink()] if serving or settings.was_given("log_level") else []
    return Telemetry(sinks, Redactor(settings.secrets()))
