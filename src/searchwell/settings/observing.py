import re
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, PlainValidator, SecretStr

from searchwell.settings.fields import Group, HttpUrl, UserPath, setting, url_of
from searchwell.settings.serving import Duration
from searchwell.settings.tokens import TokenTable, one_token


def parse_headers(text: SecretStr) -> dict[str, str]:
    pairs = (item.partition("=") for item in text.get_secret_value().split(",") if item.strip())
    return {name.strip(): unquote(value).strip() for name, _, value in pairs}


def _headers(text: SecretStr) -> SecretStr:
    for name, value in parse_headers(text).items():
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch("[ -~]+", value)):
            raise ValueError("write name=value pairs, separated by commas")
    return text


def _subject(text: str) -> str:
    if not re.fullmatch(r"[^\s.*>]+(\.[^\s.*>]+)*", text):
        raise ValueError("write words joined by dots, with no space or wildcard")
    return text


def _with_scheme(value: Any) -> Any:
    """NATS clients accept a bare host:port."""
    return f"nats://{value}" if isinstance(value, str) and "://" not in value else value


class Observing(Group):
    """Audit and telemetry"""

    audit_log_file: UserPath | None = setting(
        None, "Gets one signed, chained JSON line for each tool call."
    )
    audit_replies_dir: UserPath | None = setting(
        None, "Keeps each reply as it was sent, for `searchwell audit show`."
    )
    audit_replies_max_age: Duration = setting(
        "720h", "A kept reply is removed at this age.", validate_default=True
    )
    fence_signing_key_file: UserPath | None = setting(
        None,
        "An Ed25519 private key, as PEM or base64, for the fence and the audit trail. Unset: "
        "[one kept in the state folder](audit.md#the-key).",
    )
    mcp_metrics_token: Annotated[TokenTable, PlainValidator(one_token)] | None = setting(
        None, "A bearer token for `/metrics` alone, which also sees the hosts that were read."
    )
    otel_exporter_otlp_endpoint: HttpUrl | None = setting(
        None, "An OTLP/HTTP collector for traces and metrics, such as `http://localhost:4318`."
    )
    otel_exporter_otlp_traces_endpoint: HttpUrl | None = setting(
        None, "The whole URL for traces, in its place."
    )
    otel_exporter_otlp_metrics_endpoint: HttpUrl | None = setting(
        None, "The whole URL for metrics, in its place."
    )
    otel_exporter_otlp_headers: Annotated[SecretStr, AfterValidator(_headers)] | None = setting(
        None, "Headers for the collector, as `name=value` pairs separated by commas."
    )
    otel_service_name: str | None = setting(
        None, "The service's name in traces and metrics. Unset: the profile's server name."
    )
    nats_url: Annotated[str, url_of("nats", "tls"), BeforeValidator(_with_scheme)] | None = setting(
        None, "A NATS server for events. It may hold `user:password@` or `token@`."
    )
    nats_user: str | None = setting(None, "A NATS user, if `NATS_URL` names none.")
    nats_password: SecretStr | None = setting(None, "That user's password.")
    nats_creds: UserPath | None = setting(None, "A NATS credentials file.")
    nats_subject_prefix: Annotated[str, AfterValidator(_subject)] = setting(
        "searxng", "The start of every event's subject."
    )

    @property
    def otlp_endpoints(self) -> dict[str, str]:
        """By signal, for those that have somewhere to go."""
        base = self.otel_exporter_otlp_endpoint
        own = {
            "traces": self.otel_exporter_otlp_traces_endpoint,
            "metrics": self.otel_exporter_otlp_metrics_endpoint,
        }
        return {signal: url or f"{base}/v1/{signal}" for signal, url in own.items() if url or base}

    @property
    def otlp_headers(self) -> dict[str, str]:
        given = self.otel_exporter_otlp_headers
        return parse_headers(given) if given else {}
