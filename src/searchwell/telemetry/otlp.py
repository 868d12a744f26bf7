"""Where OpenTelemetry's exporters send, and whom they trust."""

import os
import ssl
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from searchwell.settings import Settings


class _SystemTrust(HTTPAdapter):
    """Adds the system's trust store, or SSL_CERT_FILE, to the bundle that requests would use."""

    def __init__(self) -> None:
        super().__init__()
        self._context = ssl.create_default_context()

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, options = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**options, "ssl_context": self._context}


def exporter_options(settings: Settings, signal: str) -> dict[str, Any]:
    options: dict[str, Any] = {
        "endpoint": settings.otlp_endpoints[signal],
        "headers": settings.otlp_headers,
    }
    named = ("OTEL_EXPORTER_OTLP_CERTIFICATE", f"OTEL_EXPORTER_OTLP_{signal.upper()}_CERTIFICATE")
    if options["endpoint"].lower().startswith("https:") and not any(map(os.environ.get, named)):
        options["session"] = session = requests.Session()
        session.mount("https://", _SystemTrust())
    return options
