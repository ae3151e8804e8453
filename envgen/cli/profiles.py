"""Commands that read or write profiles: list, show, schema and init."""

from __future__ import annotations

import json

from envgen.cli.options import Base, Platform, ProfileName, Route, Sets, open_profile
from envgen.terminal.output import JsonFlag, print_document, print_json, print_table


def list_profiles(as_json: JsonFlag = False) -> None:
    """List the built-in profiles, and how far each route has been tried."""
    from envgen.profile import builtin_names, load_profile

    profiles = [load_profile(name) for name in builtin_names()]
    if as_json:
        keys = ("name", "description", "routes", "platforms", "tested")
        print_json([{key: getattr(profile, key) for key in keys} for profile in profiles])
        return
    rows = [
        (
            profile.name if first else "",
            route,
            profile.tested.get(route, "rendered only"),
            profile.description if first else "",
        )
        for profile in profiles
        for route in sorted(profile.routes, key=lambda route: route != profile.route)
        for first in [route == profile.route]
    ]
    print_table(("profile", "route", "tested", ""), rows)


def show(
    profile: ProfileName,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a profile with its parents merged."""
    from envgen.profile.export import description_of, dump_yaml, profile_yaml

    loaded = open_profile(profile, route, sets, base, platform)
    described = description_of(loaded)
    if as_json:
        print_json(described)
        return
    # What can be chosen goes in a comment, so that the rest is a profile of its own.
    choices = dump_yaml({key: described[key] for key in ("name", "route", "routes", "vars") if described[key]})
    print_document("".join(f"# {line}\n" for line in choices.splitlines()) + profile_yaml(loaded))


def schema(as_json: JsonFlag = False) -> None:
    """Print the JSON Schema of profiles, for editors."""
    from envgen.profile.schema import profile_schema

    print(json.dumps(profile_schema(), indent=None if as_json else 2))
