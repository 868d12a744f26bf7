from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import AfterValidator, PlainValidator

from searchwell import urls
from searchwell.settings.fields import Csv, Group, setting, url_of


def _host(text: str) -> str:
    url = urls.try_parse(f"http://{text}")
    if url is None or "*" in text or "/" in text or ":" in text.rpartition("]")[2]:
        raise ValueError(f"{text!r} is not a host name; leave out the scheme, port and wildcards")
    return url.host


Network = Annotated[
    IPv4Network | IPv6Network, PlainValidator(lambda text: ip_network(text, strict=False))
]


class Fetching(Group):
    """Fetching pages"""

    user_agent: str | None = setting(
        None, "Sent to sites. Unset: the server's name and version.", pattern=r"^[ -~]+$"
    )
    fetch_allowed_hosts: Csv[Annotated[str, AfterValidator(_host)]] = setting(
        (), "Exact host names that may be read although their address is not public."
    )
    fetch_allowed_cidrs: Csv[Network] = setting((), "Non-public address ranges that may be read.")
    fetch_proxy: Annotated[str, url_of("http", "https", "socks5", "socks5h")] | None = setting(
        None, "The proxy for pages. `HTTP(S)_PROXY` and `NO_PROXY` apply to services only."
    )
    fetch_site_concurrency: int = setting(8, "Requests under way to any one site.", gt=0)
