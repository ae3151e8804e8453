"""Which secrets a workflow logs in to each registry with. None is ever sent to two hosts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from envgen.render.workflow.jobs import Job

GITHUBS_REGISTRY = "ghcr.io"


class Login(NamedTuple):
    """Two expressions of GitHub's."""

    username: str
    password: str


def hosts_of(jobs: Sequence[Job]) -> list[str]:
    """Those of the jobs' registries."""
    default = GITHUBS_REGISTRY if any(job.push for job in jobs) else None
    hosts = (job.registry.partition("/")[0] if job.registry else default for job in jobs)
    return list(dict.fromkeys(filter(None, hosts)))


def login_for(hosts: Sequence[str], *, writing: bool) -> Login:
    """The login for whichever of `hosts` is in a job's ENVGEN_REGISTRY."""
    logins = {host: _login_at(host, hosts, writing) for host in hosts}
    if len(hosts) == 1:
        return logins[hosts[0]]
    usernames = {host: login.username for host, login in logins.items()}
    passwords = {host: login.password for host, login in logins.items()}
    return Login(_by_host(usernames), _by_host(passwords))


def _login_at(host: str, hosts: Sequence[str], writing: bool) -> Login:
    """What GitHub's own token may do is set by the job's permissions."""
    if host == GITHUBS_REGISTRY:
        return Login("github.actor", "secrets.GITHUB_TOKEN")
    prefix = "secrets.REGISTRY" if writing else "secrets.REGISTRY_READ"
    has_rivals = len(set(hosts) - {GITHUBS_REGISTRY}) > 1
    suffix = f"_{re.sub(r'[^A-Z0-9]', '_', host.upper())}" if has_rivals else ""
    return Login(f"{prefix}_USERNAME{suffix}", f"{prefix}_PASSWORD{suffix}")


def _by_host(values: dict[str, str]) -> str:
    cases = [f"startsWith(format('{{0}}/', env.ENVGEN_REGISTRY), '{host}/') && {one}" for host, one in values.items()]
    return " || ".join([*cases, "''"])
