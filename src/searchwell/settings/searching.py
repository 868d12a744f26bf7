from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, SecretStr

from searchwell.settings.fields import Csv, Group, HttpUrl, Lower, UserPath, expanded, setting


def _rules_source(value: str) -> str:
    if value.lower() in ("builtin", "off"):
        return value.lower()
    return str(expanded(Path(value)).absolute())


class Searching(Group):
    """Searching"""

    searxng_url: HttpUrl | None = setting(
        None, "Your SearXNG. When set, web queries go there and nowhere else.", label="searxng"
    )
    auth_username: str | None = setting(None, "Basic auth for SearXNG.", label="username")
    auth_password: SecretStr | None = setting(None, "Basic auth for SearXNG.", label="password")
    search_backend: Annotated[Literal["searxng", "embedded", "local"] | None, Lower] = setting(
        None,
        "Unset: `searxng` when `SEARXNG_URL` is set, else `embedded`, except over HTTP. "
        "`local` sends no query to the web.",
    )
    local_sources: Csv[UserPath] = setting((), "Folders that the `local` category searches.")
    local_exclude: Csv[str] = setting((), "More to leave out of them, as `.gitignore` patterns.")
    local_gitignore: bool = setting(True, "Leave out what `.gitignore` files name.")
    domains_file: Annotated[str, AfterValidator(_rules_source)] = setting(
        "builtin", "Domain rules: a JSON file's path, `builtin` or `off`."
    )
