"""The rule alone: nothing here opens a socket."""

from ipaddress import ip_address, ip_network

import pytest

from jobs.connectors.guard import is_permitted

PRIVATE_IPV4 = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"]
PRIVATE_IPV4 += ["100.64.0.1", "224.0.0.1", "255.255.255.255", "192.0.0.100", "198.18.0.1"]
PRIVATE_IPV6 = ["::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "2001::1", "64:ff9b:1::1"]
WRAPPED = ["::ffff:127.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "::10.0.0.1", "::ffff:0:a00:1"]


@pytest.mark.parametrize("address", PRIVATE_IPV4 + PRIVATE_IPV6 + WRAPPED)
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_permitted(ip_address(address), ())


@pytest.mark.parametrize("address", ["1.2.3.4", "2a00::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"])
def test_a_public_address_is_permitted(address):
    assert is_permitted(ip_address(address), ())


def test_an_allowed_network_opens_itself_and_nothing_else():
    allowed = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]
    for address in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::1"):
        assert is_permitted(ip_address(address), allowed)
    for address in ("10.2.0.1", "127.0.0.1", "::1"):
        assert not is_permitted(ip_address(address), allowed)
