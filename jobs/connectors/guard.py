"""The outbound guard: workflows reach the public internet, and only the private ranges allowed.

A name is resolved once, and the socket goes to the very address that was checked, so a name that
changes its answer in between gains nothing.
"""

import os
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from jobs.flow.failures import PermanentError
from models.settings import settings

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")
# All public IPv6 is allotted from here; `is_global` also passes much that lies outside.
_PUBLIC_IPV6 = IPv6Network("2000::/3")
# Set aside for protocols, though older Pythons call most of it global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


def is_permitted(address: Address, allowed: Sequence[Network]) -> bool:
    target = _unwrapped(address)
    return _is_public(target) or any(address in each or target in each for each in allowed)


def permitted_addresses(host: str, deadline: float) -> list[Address]:
    """For a library that opens its own socket. Give it these, so that it looks nothing up."""
    addresses = _resolve(host, deadline)
    allowed = settings().outbound_allowed_networks
    permitted = [address for address in addresses if is_permitted(address, allowed)]
    if not permitted:
        raise _blocked(host, addresses[0])
    return permitted


def connect(host: str, port: int, deadline: float) -> socket.socket:
    """A socket to the first permitted address of `host` that answers. Raises OSError if none do."""
    permitted = permitted_addresses(host, deadline)
    for address in permitted[:-1]:
        # Half of the time, so that an address which stays silent leaves some for the next.
        with suppress(OSError):
            return socket.create_connection((str(address), port), time_left(deadline) / 2)
    return socket.create_connection((str(permitted[-1]), port), time_left(deadline))


def time_left(deadline: float) -> float:
    """The seconds until a deadline on the monotonic clock. Raises once it has passed."""
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _PUBLIC_IPV6
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS


def _resolve(host: str, deadline: float) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    # The system's resolver takes no timeout, so it runs where it can be left behind.
    lookup = _resolvers().submit(socket.getaddrinfo, host.encode(), None, type=socket.SOCK_STREAM)
    try:
        return [ip_address(found[4][0]) for found in lookup.result(time_left(deadline))]
    finally:
        lookup.cancel()


@cache
def _resolvers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(settings().worker_threads, thread_name_prefix="resolver")


os.register_at_fork(after_in_child=_resolvers.cache_clear)


def _blocked(host: str, address: Address) -> PermanentError:
    subject = host if host == str(address) else f"{host} is at {address}, which"
    return PermanentError(
        "address_blocked",
        f"{subject} is not a public address, so Runwell did not connect to it.",
        hint=f"If workflows should reach it, add {address}/{address.max_prefixlen} "
        "to OUTBOUND_ALLOWED_NETWORKS.",
    )
