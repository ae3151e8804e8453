"""A database of made-up advisories for the real Grype, which is kept from making any connection."""

import contextlib
import datetime
import json
import os
import sqlite3
import subprocess
from typing import NamedTuple

from tests.support import program


class Advisory(NamedTuple):
    """`package` is a Debian 12 source, a name on PyPI, or a CPE's VENDOR:PRODUCT."""

    id: str
    ecosystem: str
    package: str
    fixed_in: str | None
    severity: str = "high"


class Grype:
    def __init__(self, directory, advisories):
        self._directory = directory
        self.env = {
            "GRYPE_CHECK_FOR_APP_UPDATE": "false",
            "GRYPE_DB_AUTO_UPDATE": "false",
            "GRYPE_DB_CACHE_DIR": str(directory / "cache"),
        }
        # An import gives the database Grype's own tables, which are then filled and imported again.
        path = directory / "vulnerability.db"
        with database(path) as tables:
            tables.execute("create table db_metadata (build_timestamp datetime, model, revision, addition)")
            now = datetime.datetime.now(datetime.timezone.utc).isoformat(" ", "seconds")
            tables.execute("insert into db_metadata values (?, 6, 1, 4)", [now])
        self._run("db", "import", path)
        (directory / "cache/6/vulnerability.db").replace(path)
        with database(path) as tables:
            plant(tables, advisories)
        self._run("db", "import", path)

    def _run(self, *arguments):
        command = [program("grype"), *arguments]
        env = {"PATH": os.environ["PATH"], "HOME": str(self._directory), **self.env}
        done = subprocess.run(command, env=env, cwd=self._directory, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def scan(self, document):
        """Each advisory that it finds in an SBOM, with the package that it is found for."""
        (path := self._directory / "sbom.json").write_text(json.dumps(document))
        matches = json.loads(self._run(f"sbom:{path}", "--output", "json"))["matches"]
        return {(match["vulnerability"]["id"], match["artifact"]["name"]) for match in matches}


@contextlib.contextmanager
def database(path):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        yield connection


def plant(tables, advisories):
    def insert(table, **row):
        marks = ", ".join("?" * len(row))
        return tables.execute(f"insert into {table} ({', '.join(row)}) values ({marks})", [*row.values()]).lastrowid

    def find_or_insert(table, **row):
        condition = " and ".join(f"{column} = ?" for column in row)
        found = tables.execute(f"select id from {table} where {condition}", [*row.values()]).fetchone()
        return found[0] if found else insert(table, **row)

    def blob(**value):
        return insert("blobs", value=json.dumps(value))

    for provider in ("debian", "github", "nvd"):
        insert("providers", id=provider, version="1")
    debian = insert("operating_systems", name="debian", release_id="debian", major_version="12", minor_version="")
    for advisory in advisories:
        provider = {"deb": "debian", "python": "github", "cpe": "nvd"}[advisory.ecosystem]
        described = blob(id=advisory.id, severities=[{"scheme": "CHML", "value": advisory.severity, "rank": 1}])
        about = {"name": advisory.id, "status": "active", "provider_id": provider, "blob_id": described}
        fix = {"version": advisory.fixed_in, "state": "fixed"} if advisory.fixed_in else {"state": "not-fixed"}
        versions = {"type": advisory.ecosystem.replace("cpe", ""), "constraint": f"< {advisory.fixed_in or 999}"}
        affected = {
            "vulnerability_id": insert("vulnerability_handles", **about),
            "blob_id": blob(ranges=[{"version": versions, "fix": fix}]),
        }
        if advisory.ecosystem == "cpe":
            vendor, product = advisory.package.split(":")
            cpe = find_or_insert("cpes", part="a", vendor=vendor, product=product)
            insert("affected_cpe_handles", cpe_id=cpe, **affected)
        else:
            package = find_or_insert("packages", ecosystem=advisory.ecosystem, name=advisory.package)
            system = debian if advisory.ecosystem == "deb" else None
            insert("affected_package_handles", package_id=package, operating_system_id=system, **affected)
