"""Domain rules: which sites are blocked, boosted or fetched in a special way."""

import json
from collections.abc import Iterable
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from searchwell import urls
from searchwell.urls import Url
from searchwell.watch import WatchedFile


def normal_pattern(text: str) -> str:
    """`host` or `host/path`, from a pattern, a wildcard or a pasted URL."""
    url = urls.try_parse(urls.as_typed(text.strip().removeprefix("site:").lstrip("*.")))
    if url is None or "*" in url.host:
        raise ValueError(f"{text[:80]!r} is not a domain; write it like example.org or a.org/docs")
    host = f"[{url.host}]" if ":" in url.host else url.site
    return host + url.path.rstrip("/")


Pattern = Annotated[str, AfterValidator(normal_pattern)]


class Patterns:
    """Matches a host and its subdomains on label boundaries, and paths on segment boundaries."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._paths: dict[str, list[str]] = {}
        for pattern in patterns:
            host, _, path = pattern.partition("/")
            prefix = _comparable(f"/{path}") if path else "/"
            self._paths.setdefault(host.strip("[]"), []).append(prefix)

    def __bool__(self) -> bool:
        return bool(self._paths)

    def __contains__(self, url: Url) -> bool:
        host = url.host if self._paths else ""
        while host:
            if host in self._paths and _comparable(url.path).startswith(tuple(self._paths[host])):
                return True
            host = host.partition(".")[2]
        return False


def _comparable(path: str) -> str:
    return unquote(path).lower() + "/"


class _Lists(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    boost: list[Pattern] = []
    block: list[Pattern] = []


class _RulesFile(_Lists):
    llms_txt: list[Pattern] = []
    tier_skip: dict[Pattern, list[Literal["tier1", "tier2", "tier3"]]] = {}
    adblock_skip: list[Pattern] = []
    profiles: dict[str, _Lists] = {}


class Rules:
    """The base lists, with one domain profile's lists added."""

    def __init__(self, file: _RulesFile, extra: _Lists) -> None:
        self.block = Patterns(file.block + extra.block)
        self.boost = Patterns(file.boost + extra.boost)
        self.llms_txt = Patterns(file.llms_txt)
        self.adblock_skip = Patterns(file.adblock_skip)
        self._tier_skip = [(Patterns([key]), tiers) for key, tiers in file.tier_skip.items()]

    def skipped_tiers(self, url: Url) -> set[str]:
        return {tier for pattern, tiers in self._tier_skip if url in pattern for tier in tiers}


def parse_rules(data: bytes) -> dict[str, Rules]:
    """Rules by lower-case profile name; the base lists are under the empty name."""
    try:
        content = json.loads(data, object_hook=_without_comments)
    except json.JSONDecodeError as error:
        line = "".join(error.doc.split("\n")[error.lineno - 1 : error.lineno]).strip()
        raise ValueError(
            f"line {error.lineno} is {line[:60]!r}: {error.msg}. Write plain JSON, with no "
            "comments, code fence or comma before a closing bracket; {} means no rules."
        ) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    try:
        file = _RulesFile.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the top level"
        keys = ", ".join(_RulesFile.model_fields)
        raise ValueError(f"{where}: {first['msg']}. The keys are {keys}.") from None
    profiles = {name.lower(): Rules(file, lists) for name, lists in file.profiles.items()}
    return {**profiles, "": Rules(file, _Lists())}


def _without_comments(members: dict[str, object]) -> dict[str, object]:
    # JSON has no comments, so people write keys such as "_comment" and "$schema".
    return {key: value for key, value in members.items() if not key.startswith(("_", "$", "//"))}


class Domains:
    """The rules in force. `source` is DOMAINS_FILE: a path, `builtin` or `off`."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._file = None
        if source not in ("builtin", "off"):
            self._file = WatchedFile("DOMAINS_FILE", Path(source), parse_rules)

    @cached_property
    def _fixed(self) -> dict[str, Rules]:
        shipped = resources.files("searchwell") / "data" / "domains.json"
        return parse_rules(shipped.read_bytes() if self._source == "builtin" else b"{}")

    def _current(self) -> dict[str, Rules]:
        return self._file.current() if self._file else self._fixed

    def profiles(self) -> list[str]:
        return [name for name in self._current() if name]

    def rules(self, profile: str | None = None) -> Rules:
        """An unknown profile gets the base lists."""
        current = self._current()
        return current.get((profile or "").lower(), current[""])
