"""Images that envgen did not build, and that have no shell: only the files that package managers leave."""

import io
import json
import tarfile
from typing import NamedTuple

from tests.support import PREFIX

DEBIAN = {
    "usr/lib/os-release": 'ID=debian\nVERSION_ID="12"\n',
    "var/lib/dpkg/status": (
        "Package: libssl3\nStatus: install ok installed\nArchitecture: amd64\nSource: openssl\nVersion: 3.0.11-1\n"
    ),
}


class Link(NamedTuple):
    target: str
    type: bytes = tarfile.SYMTYPE


def tar_of(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for path, content in files.items():
            info = tarfile.TarInfo(path)
            if isinstance(content, Link):
                info.linkname, info.type = content
                tar.addfile(info)
            else:
                data = content.encode() if isinstance(content, str) else content
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))
    return stream.getvalue()


def foreign_image(engine, name, files):
    """Gives its tag."""
    engine.api.import_image_from_data(tar_of(files), repository=f"{PREFIX}{name}", tag="1")
    return f"{PREFIX}{name}:1"


def distribution(folder, name, version, installer="pip"):
    record = f"{folder}/{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n\nVersion: 0 is only in its description\n"
    return {f"{record}/METADATA": metadata, f"{record}/RECORD": "", f"{record}/INSTALLER": f"{installer}\n"}


def conda_record(prefix, name, version, *files, build="h1_0", channel="conda-forge"):
    record = {
        "name": name,
        "version": version,
        "build": build,
        "channel": channel,
        "subdir": "linux-64",
        "files": files,
    }
    return {f"{prefix}/conda-meta/{name}-{version}-{build}.json": json.dumps(record)}
