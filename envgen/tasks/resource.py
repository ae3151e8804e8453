"""What `supervise` needs to know of the things that work uses."""

from __future__ import annotations

from envgen.errors import EnvgenError


class Resource:
    """Something that work uses, such as the store or the engine. Its methods are called beside the work's threads."""

    def prepare(self) -> None:
        """Called before the work begins."""

    def check(self) -> None:
        """Called every few seconds. An error ends the work."""

    def unblock(self) -> None:
        """The work is ending: free any of its threads that wait on this."""

    def explain(self, error: Exception) -> EnvgenError | None:
        """A short message for an error that came from this; None for any other."""
        return None

    def close(self) -> None:
        """Called once the work's threads have ended, or have been given up on."""
