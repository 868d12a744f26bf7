import re
from typing import Annotated, Literal

from pydantic import PlainValidator

from searchwell.settings.fields import Csv, Group, Lower, UserPath, setting


def _patterns(given: str | list[str]) -> tuple[re.Pattern[str], ...]:
    patterns = []
    lines = given.splitlines() if isinstance(given, str) else given
    for number, line in enumerate(filter(None, map(str.strip, lines)), 1):
        try:
            patterns.append(re.compile(line))
        except re.error as error:
            raise ValueError(f"line {number} is not a regular expression: {error.msg}") from None
    return tuple(patterns)


class Guarding(Group):
    """Access and guards"""

    access_file: UserPath | None = setting(
        None, "[Access rules](security.md#access-rules), read again when the file changes."
    )
    secret_guard: Annotated[Literal["block", "redact", "off"], Lower] = setting(
        "block", "What happens to a call whose query or URL holds a token, key or password."
    )
    secret_guard_extra: Csv[Annotated[Literal["cards", "ibans"], Lower]] = setting(
        (), "More that counts as a secret."
    )
    secret_guard_patterns: Annotated[tuple[re.Pattern[str], ...], PlainValidator(_patterns)] = (
        setting((), "Your own secrets, as a regular expression on each line.")
    )
    fetch_url_provenance: Annotated[Literal["off", "enforce", "strict", "log"], Lower] = setting(
        "off", "Read an address that could [carry data out](security.md#provenance) only if shown."
    )
    fetch_provenance_trusted_hosts: Csv[str] = setting(
        (), "Hosts exempt from that. `*.a.example` means its subdomains."
    )
