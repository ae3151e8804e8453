"""Where the files that ship with envgen are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
PROBES = PACKAGE / "probes"
DUMPER = PACKAGE / "dumper"

# The profiles lie beside the package, installed or not, so that they can name the dumper by a relative path.
_IS_INSTALLED = (PACKAGE / "templates").is_dir()
PROFILES = PACKAGE.with_name("envgen_profiles" if _IS_INSTALLED else "profiles")
TEMPLATES = PACKAGE / "templates" if _IS_INSTALLED else PACKAGE.with_name("templates")

BUILT_IN_FILES = (PROFILES, DUMPER)
"""The directories that built-in profiles read. Nothing in them is the user's."""
