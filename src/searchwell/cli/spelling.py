"""Finds variables that look like misspelt settings, which would otherwise be ignored in silence."""

from collections.abc import Iterable
from difflib import get_close_matches

from searchwell.settings import Settings

_LIKENESS = 0.87  # a letter or two off, and not merely another program's OLLAMA_MODELS


def misspelt(variables: Iterable[str]) -> dict[str, str]:
    """Each such variable, with the setting that it is nearest to."""
    settings = [name.upper() for name in Settings.model_fields]
    return {
        name: close[0]
        for name in sorted(variables)
        if name not in settings and not _is_the_sdks(name)
        if (close := get_close_matches(name.upper().strip(), settings, 1, _LIKENESS))
    }


def _is_the_sdks(name: str) -> bool:
    """OpenTelemetry reads these itself, and they differ from ours by a word."""
    return name.startswith("OTEL_EXPORTER_OTLP_") and name.endswith(
        ("_LOGS_ENDPOINT", "_HEADERS", "_TIMEOUT", "_PROTOCOL", "_CERTIFICATE", "_COMPRESSION")
    )
