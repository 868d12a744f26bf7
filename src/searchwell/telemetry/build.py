"""Picks the sinks. One that is not configured drops out here, and is never imported."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager

from searchwell.errors import BadSetting
from searchwell.keys import SigningKey
from searchwell.policy.redaction import Redactor
from searchwell.settings import Settings
from searchwell.telemetry.log_sink import LogSink
from searchwell.telemetry.observe import Sink, Telemetry


async def build_telemetry(
    settings: Settings, stack: AsyncExitStack, *, key: SigningKey, serving: bool
) -> Telemetry:
    sinks: list[Sink] = []
    if settings.audit_log_file:  # first, so that the others hear of a call that it fails
        from searchwell.telemetry.audit.sink import AuditSink

        sinks.append(audit := AuditSink(settings.audit_log_file, key))
        stack.callback(audit.close)
    if settings.otel_exporter_otlp_endpoint:
        with _extra("OTEL_EXPORTER_OTLP_ENDPOINT"):
            from searchwell.telemetry.otel import OtelSink

        sinks.append(otel := OtelSink(settings))
        stack.push_async_callback(otel.aclose)
    if settings.nats_url:
        with _extra("NATS_URL"):
            from searchwell.telemetry.nats_publisher import Publisher
            from searchwell.telemetry.nats_sink import NatsSink

        publisher = Publisher(settings)
        stack.push_async_callback(publisher.aclose)
        sinks.append(NatsSink(publisher.send))
    if serving or settings.was_given("log_level"):  # a command prints its own outcome
        sinks.append(LogSink())
    return Telemetry(sinks, Redactor.of(settings))


@contextmanager
def _extra(setting: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise BadSetting(
            f"{setting} needs the `telemetry` extra. In Searchwell's clone, run "
            '`pip install ".[telemetry]"`, or unset it.'
        ) from error
