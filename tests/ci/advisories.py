"""A database for Grype that holds advisories for pip packages, and nothing else."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

from tests.support import program


def grype_env(directory, advisories):
    """The variables under which Grype reads these, and asks no server. Each is (ID, package, severity, fixed in)."""
    env = {"GRYPE_DB_CACHE_DIR": str(directory / "imported"), "GRYPE_DB_VALIDATE_BY_HASH_ON_START": "false"}
    env |= {"GRYPE_DB_AUTO_UPDATE": "false", "GRYPE_CHECK_FOR_APP_UPDATE": "false"}
    directory.mkdir()
    with closing(sqlite3.connect(directory / "vulnerability.db")) as database, database:
        database.execute("create table db_metadata (build_timestamp datetime, model, revision, addition)")
        database.execute("insert into db_metadata values (datetime('now'), 6, 1, 4)")
    # Importing it makes the other tables.
    subprocess.run([program("grype"), "db", "import", directory / "vulnerability.db"], env=os.environ | env, check=True)
    with closing(sqlite3.connect(directory / "imported/6/vulnerability.db")) as database, database:
        _insert(database, "providers", id="github")
        for advisory in advisories:
            _insert_advisory(database, *advisory)
    return env


def _insert_advisory(database, name, package, severity, fixed_in):
    fix = {"version": fixed_in, "state": "fixed"} if fixed_in else {"state": "not-fixed"}
    affected = {"ranges": [{"version": {"type": "python", "constraint": f"< {fixed_in or 999}"}, "fix": fix}]}
    described = {"id": name, "severities": [{"scheme": "CHML", "value": severity, "rank": 1}]}
    blob = _insert(database, "blobs", value=json.dumps(described))
    advisory = _insert(
        database, "vulnerability_handles", name=name, status="active", provider_id="github", blob_id=blob
    )
    _insert(
        database,
        "affected_package_handles",
        vulnerability_id=advisory,
        package_id=_insert(database, "packages", ecosystem="python", name=package),
        blob_id=_insert(database, "blobs", value=json.dumps(affected)),
    )


def _insert(database, table, **row):
    """Gives the ID of the row, which may have been there already."""
    marks = ", ".join("?" * len(row))
    database.execute(f"insert or ignore into {table} ({', '.join(row)}) values ({marks})", list(row.values()))
    same = " and ".join(f"{column} = ?" for column in row)
    return database.execute(f"select id from {table} where {same}", list(row.values())).fetchone()[0]
