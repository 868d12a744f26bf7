import re
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr

from searchwell.settings.fields import (
    Csv,
    Folders,
    Group,
    HttpUrl,
    Lower,
    expanded,
    setting,
)


def _rules_source(value: str) -> str:
    if value.lower() in ("builtin", "off"):
        return value.lower()
    return str(expanded(Path(value)).absolute())


def _addresses(value: Any) -> Any:
    """Split only before a scheme, since a password or `?tokens=` may hold a comma."""
    if not isinstance(value, str):
        return value
    return [part.strip() for part in re.split(r"(?i)[;,]\s*(?=https?://)", value.rstrip(";, "))]


def engine_tokens(url: str) -> list[str]:
    """Those in an instance's address, which unlock its private engines."""
    given = parse_qs(urlsplit(url).query.replace("+", "%2B")).get("tokens", [])
    return [token for tokens in given for token in tokens.split(",") if token]


class Searching(Group):
    """Searching"""

    searxng_url: Annotated[tuple[HttpUrl, ...], BeforeValidator(_addresses)] = setting(
        (),
        "Your SearXNG, or several to try in order. When set, web queries go there and nowhere "
        "else. Each may hold `user:password@`, and `?tokens=` for private engines.",
        label="searxng",
    )
    searxng_fallback_engines: Csv[str] = setting(
        (), "SearXNG engines to ask when the usual ones are blocked."
    )
    auth_username: str | None = setting(None, "Basic auth for SearXNG.", label="username")
    auth_password: SecretStr | None = setting(None, "Basic auth for SearXNG.", label="password")
    search_backend: Annotated[Literal["searxng", "embedded", "local"] | None, Lower] = setting(
        None,
        "Unset: `searxng` when `SEARXNG_URL` is set, else `embedded`, except over HTTP. "
        "`local` sends no query to the web.",
    )
    local_sources: Folders = setting((), "Folders that the `local` category searches.")
    local_exclude: Csv[str] = setting((), "More to leave out of them, as `.gitignore` patterns.")
    local_gitignore: bool = setting(True, "Leave out what `.gitignore` files name.")
    domains_file: Annotated[str, AfterValidator(_rules_source)] = setting(
        "builtin", "Domain rules: a JSON file's path, `builtin` or `off`."
    )
