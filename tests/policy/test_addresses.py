from ipaddress import IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from searchwell import urls
from searchwell.errors import Refused
from searchwell.policy.addresses import Policy, classify

NOT_PUBLIC = """0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.0.0.8 192.0.2.1
192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255 :: ::1
fd00::1 fe80::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:2::1 2001:10::1
2001:20::1 2001:db8::1 2002:a00:1:: ::ffff:10.0.0.1 ::10.0.0.1"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_special_ranges_are_not_public(address):
    assert classify(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.215.14", "172.32.0.1", "2606:4700::1"])
def test_ordinary_addresses_are_public(address):
    assert classify(ip_address(address)) is None


SPELLINGS = """2130706434 0x7f.2 0177.0.0.2 127.2 ①②⑦.0.0.2 %31%32%37.0.0.2 [::ffff:7f00:2]
127.0.0.2. LOCALHOST. a.localhost host.docker.internal"""


@pytest.mark.parametrize("host", SPELLINGS.split())
def test_other_spellings_of_a_local_host_are_refused(host):
    with pytest.raises(Refused, match="non-public address"):
        Policy().check_name(urls.parse(f"http://{host}/").host)


def test_an_allowed_host_does_not_cover_its_subdomains():
    policy, inside = Policy(hosts=("wiki.example",)), [ip_address("10.0.0.1")]
    policy.check("wiki.example", inside)
    with pytest.raises(Refused):
        policy.check("a.wiki.example", inside)


@given(st.ip_addresses())
def test_nothing_passes_that_the_standard_library_calls_local(address):
    if address.is_loopback or address.is_link_local or address.is_multicast:
        assert classify(address)


@given(st.ip_addresses(v=4))
def test_mapping_into_ipv6_changes_nothing(address):
    assert classify(IPv6Address(f"::ffff:{address}")) == classify(address)


@given(st.ip_addresses(network="10.0.0.0/15"))
def test_an_allowed_range_lets_in_itself_alone(address):
    allowed = ip_network("10.1.0.0/16")
    try:
        Policy(networks=(allowed,)).check("a.example", [address])
    except Refused:
        assert address not in allowed
    else:
        assert address in allowed
