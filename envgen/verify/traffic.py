"""Whether a container has used the network, from the kernel's counters for its network namespace."""

from __future__ import annotations

READ_COUNTERS = """
for file in /proc/net/snmp /proc/net/snmp6; do
    if [ -e "$file" ]; then
        while read -r line; do echo "$line"; done < "$file" || echo unreadable
    fi
done
"""
"""A shell script that needs no other program."""

_ALWAYS_THERE = ("IpOutRequests", "TcpActiveOpens", "TcpPassiveOpens", "UdpOutDatagrams")
# Not all IPv6 packets, some of which the kernel sends by itself. TCP's counters are for both versions.
_OPTIONAL = ("IpOutNoRoutes", "Udp6OutDatagrams", "Icmp6OutEchos")


def shows_traffic(output: str) -> bool:
    """Whether what READ_COUNTERS printed shows any use of the network, loopback included, or cannot be understood."""
    counters: dict[str, str] = {}
    headings: dict[str, list[str]] = {}
    for line in output.splitlines():
        if not line.strip():
            continue
        first, *rest = line.split()
        if not rest:
            return True
        if not first.endswith(":"):  # snmp6 has one counter to a line
            counters[first] = rest[0]
        elif first in headings:  # snmp has a line of names, and then one of values
            names = [first.removesuffix(":") + name for name in headings.pop(first)]
            counters.update(zip(names, rest, strict=False))
        else:
            headings[first] = rest
    values = [counters.get(name) for name in _ALWAYS_THERE] + [counters.get(name, "0") for name in _OPTIONAL]
    return any(value != "0" for value in values)
