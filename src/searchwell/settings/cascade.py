from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, SecretStr

from searchwell.settings.fields import Csv, Group, HttpUrl, Lower, setting

FastPath = Literal["github", "llms", "kiwix", "stackexchange"]
Tier = Literal["firecrawl", "crawl4ai", "direct", "browser", "wayback"]

_Off = BeforeValidator(lambda value: "" if str(value).lower() == "off" else value)


def _whole_order(named: tuple[Tier, ...]) -> tuple[Tier, ...]:
    order = tuple(dict.fromkeys(named + get_args(Tier)))
    if order.index("browser") < order.index("direct"):
        raise ValueError("put direct before browser, which renders what direct could not read")
    return order


class Cascade(Group):
    """Sources of pages"""

    fast_paths: Annotated[Csv[Annotated[FastPath, Lower]], _Off] = setting(
        get_args(FastPath), "Better sources to try before the live site, or `off`."
    )
    fetch_tier_order: Annotated[Csv[Annotated[Tier, Lower]], AfterValidator(_whole_order)] = (
        setting(get_args(Tier), "The tiers to try first. The others follow in the usual order.")
    )
    respect_robots: bool = setting(True, "Refuse pages that the site's robots.txt disallows.")
    adaptive_routing: bool = setting(
        True, "Keep a record for each domain, and skip the tiers that keep failing there."
    )
    github_token: SecretStr | None = setting(
        None, "Raises GitHub's rate limit. Every caller can read what this token can."
    )
    github_api_url: HttpUrl = setting("https://api.github.com", "GitHub's REST API.")
    github_raw_url: HttpUrl = setting("https://raw.githubusercontent.com", "GitHub's raw files.")
    stackexchange_api_url: HttpUrl = setting(
        "https://api.stackexchange.com", "The API of Stack Overflow and its sister sites."
    )
    stackexchange_api_key: SecretStr | None = setting(
        None, "Raises its quota from 300 calls a day to 10,000."
    )
    kiwix_url: HttpUrl | None = setting(None, "Your kiwix-serve, for reading and searching.")
    firecrawl_url: HttpUrl | None = setting(None, "Your Firecrawl, without `/v1`.")
    firecrawl_api_key: SecretStr | None = setting(None, "Bearer token for Firecrawl.")
    crawl4ai_url: HttpUrl | None = setting(None, "Your Crawl4AI server.")
    crawl4ai_api_token: SecretStr | None = setting(None, "Bearer token for Crawl4AI.")
    wayback_enabled: bool = setting(
        False, "Ask the Wayback Machine for pages that cannot be read. It sees their URLs."
    )
    wayback_url: HttpUrl = setting("https://web.archive.org", "The Wayback Machine.")
