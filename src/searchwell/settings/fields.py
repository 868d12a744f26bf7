"""The types that settings are declared with."""

from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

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
        parts = urlsplit(value)
        try:
            usable = parts.scheme in schemes and parts.hostname and parts.port != 0
        except ValueError:  # its text would quote part of a password
            usable = False
        if not usable or any(character.isspace() for character in value):
            raise ValueError(f"write a full URL, such as {schemes[0]}://host:port")
        return value.rstrip("/")

    return AfterValidator(check)


Csv = Annotated[tuple[T, ...], BeforeValidator(_split)]
Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
HttpUrl = Annotated[str, url_of("http", "https")]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
