"""Signing and verifying through the cosign program, with a key. Only the registry and the key's keeper are asked.

Nothing goes to a transparency log, which would make the names and digests of private images public.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from envgen import progress
from envgen.engine.registry import RegistryError
from envgen.engine.registry_settings import RegistrySettings
from envgen.errors import InputError, MachineError
from envgen.fetch.registry_session import trusted_authorities
from envgen.files.reading import read_text
from envgen.store import Store
from envgen.tasks.stopping import TICK, checkpoint

_LONGEST_REASON = 300
_LARGEST_KEY = 2**20
_UNUSABLE_KEY = r"loading (verifier|public key)"
_GIVE_PUBLIC_KEY = "give the publisher's public key, such as the cosign.pub from `cosign generate-key-pair`"


class Cosign:
    """cosign, with one key and for one registry. `flag` is the option that gave the key.

    A missing program or key file is an error at once, before anything is pushed or pulled.
    """

    def __init__(self, key: str, flag: str, settings: RegistrySettings, store: Store) -> None:
        if "-----BEGIN" in key:
            raise InputError("takes the name of a key, and not its text", where=flag, fix="give a file, or env://NAME")
        if "://" not in key and not os.path.isfile(key):  # the others are such as awskms://… and env://NAME
            fix = "give a key from `cosign generate-key-pair`, or the URI of one in a KMS"
            raise InputError(f"there is no file {key}", where=flag, fix=fix)
        if not (program := shutil.which("cosign")):
            raise MachineError(f"{flag} needs cosign, which is not on PATH", fix="install cosign 3 or later")
        self._program = program
        self._key = key
        self._settings = settings
        self._store = store

    def _verification(self, reference: str, key: str) -> subprocess.CompletedProcess[str]:
        return self._at_registry("verify", f"--key={key}", "--insecure-ignore-tlog", reference)

    def _at_registry(self, command: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        """cosign knows nothing of the engine's certificates and insecure registries."""
        settings = self._settings
        flags = ["--allow-insecure-registry", "--allow-http-registry"] if settings.is_insecure else []
        if certificate := settings.client_certificate:
            flags += [
                f"--registry-client-cert={certificate}",
                f"--registry-client-key={certificate.with_suffix('.key')}",
            ]
        with self._store.scratch() as scratch:
            if settings.authorities:
                bundle = scratch / "authorities.pem"
                bundle.write_bytes(b"\n".join(Path(path).read_bytes() for path in trusted_authorities(settings)))
                flags.append(f"--registry-cacert={bundle}")
            return self._run(command, *flags, *arguments)

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        env = dict(os.environ)
        if self._settings.password:  # not as arguments, which any user of the machine can read
            env["COSIGN_REGISTRY_USERNAME"] = self._settings.username
            env["COSIGN_REGISTRY_PASSWORD"] = self._settings.password
        command, pipe = [self._program, *arguments], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=env, encoding="utf-8", errors="replace"
        ) as process:
            try:
                while True:
                    checkpoint()
                    with suppress(subprocess.TimeoutExpired):
                        out, err = process.communicate(timeout=TICK)
                        return subprocess.CompletedProcess(command, process.returncode, out, err)
            finally:
                process.kill()


class Verifier(Cosign):
    """cosign with a public key. A file that is no such key is an error at once, and not the fault of an image."""

    def __init__(self, key: str, flag: str, settings: RegistrySettings, store: Store) -> None:
        _require_public_key(key, flag)
        super().__init__(key, flag, settings, store)
        self._flag = flag

    def verify(self, reference: str, what: str = "the image") -> None:
        """Fail unless REPOSITORY@DIGEST, which holds `what`, is signed with this key."""
        with progress.task(f"verify the signature of {what} with cosign"):
            done = self._verification(reference, self._key)
            if not done.returncode:
                return
            if re.match(_UNUSABLE_KEY, _reason(done)):
                raise InputError(f"cosign cannot use the key: {_reason(done)}", where=self._flag, fix=_GIVE_PUBLIC_KEY)
            fix = f"check that this is the publisher's public key, and that the last push of {what} had --sign"
            raise RegistryError(f"refused {reference}: no valid signature: {_reason(done)}", fix=fix)


def _require_public_key(key: str, flag: str) -> None:
    """Of a file or a variable. A key in a KMS serves for both signing and verifying."""
    if key.startswith("env://"):
        text = os.environ.get(key.removeprefix("env://"), "")
    elif os.path.isfile(key):
        text = read_text(Path(key), limit=_LARGEST_KEY)
    else:
        return
    if "PRIVATE KEY-----" in text:
        fix = f"give the public one, which is cosign.pub beside cosign.key; `cosign public-key --key {key}` prints it"
        raise InputError(f"{key} is a private key", where=flag, fix=fix)
    if "PUBLIC KEY-----" not in text:
        raise InputError(f"{key} holds no public key", where=flag, fix=_GIVE_PUBLIC_KEY)


class Signer(Cosign):
    """cosign with a private key. One that cannot be used, as for a wrong password, is an error at once."""

    def __init__(self, key: str, flag: str, settings: RegistrySettings, store: Store) -> None:
        super().__init__(key, flag, settings, store)
        done = self._run("public-key", f"--key={key}")
        if done.returncode:
            fix = "give the private key, and its password in COSIGN_PASSWORD"
            raise InputError(f"cosign cannot use the key: {_reason(done)}", where=flag, fix=fix)
        self._public_key = done.stdout

    def has_signed(self, reference: str) -> bool:
        with self._store.scratch() as scratch:
            (public := scratch / "key.pub").write_text(self._public_key)
            return self._verification(reference, str(public)).returncode == 0

    def sign(self, reference: str) -> bool:
        """Sign REPOSITORY@DIGEST. False if it had this key's signature already."""
        if self.has_signed(reference):
            return False
        no_services = ("--use-signing-config=false", "--tlog-upload=false")
        done = self._at_registry("sign", "--yes", f"--key={self._key}", *no_services, reference)
        if done.returncode:
            fix = "put that right and push again; until then, `pull` does not find a new image"
            raise RegistryError(f"cosign cannot sign {reference}: {_reason(done)}", fix=fix)
        return True


def _reason(done: subprocess.CompletedProcess[str]) -> str:
    lines = done.stderr.splitlines()
    errors = [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]
    return next(iter(errors or lines[-1:]), f"it exited {done.returncode}")[:_LONGEST_REASON]
