"""The types that settings are declared with."""

from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

import ada_url
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")


class Group(BaseModel):
    """Related settings. A field is named after its variable; the docstring heads its docs."""

    model_config = ConfigDict(frozen=True, defer_build=True)


def setting(default: Any, help: str, *, label: str | None = None, **limits: Any) -> Any:
    """Declare a setting. With a `label` it always has a row in the banner."""
    return Field(default, description=help, title=label, **limits)


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def url_of(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        try:
            parts = urlsplit(value)
            usable = parts.scheme in schemes and parts.hostname and parts.port != 0
        except ValueError:  # its text would quote part of a password
            usable = False
        if not usable or " " in value or not value.isprintable() or not ada_url.check_url(value):
            advice = ", and percent-encode its password" if "@" in value else ""
            raise ValueError(f"write a full URL, such as {schemes[0]}://host:port{advice}")
        return value.rstrip("/")

    return AfterValidator(check)


def expanded(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("there is no such home folder; write ~/name, or the full path") from None


def _folders(value: Any) -> Any:
    """A comma in the name of the one folder does not make it two."""
    is_one = isinstance(value, str) and "," in value and expanded(Path(value)).is_dir()
    return [value] if is_one else _split(value)


Csv = Annotated[tuple[T, ...], BeforeValidator(_split)]
Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
HttpUrl = Annotated[str, url_of("http", "https")]
UserPath = Annotated[Path, AfterValidator(expanded)]
Folders = Annotated[tuple[UserPath, ...], BeforeValidator(_folders)]
