"""The list, show and schema commands."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from envgen.cli.options import Base, JsonFlag, Platform, ProfileName, Route, Sets, open_profile
from envgen.terminal.output import print_document, print_json, print_table

if TYPE_CHECKING:
    from envgen.profile import Profile


def list_profiles(as_json: JsonFlag = False) -> None:
    """List the built-in profiles, and how far each route has been tried."""
    from envgen.api.profiles import builtin_profiles

    profiles = builtin_profiles()
    if as_json:
        keys = ("name", "description", "routes", "platforms", "tested")
        print_json([{key: getattr(profile, key) for key in keys} for profile in profiles])
        return
    rows = []
    for profile in profiles:
        rows.append((profile.name, profile.route, _tested(profile, profile.route), profile.description))
        rows += [("", route, _tested(profile, route), "") for route in profile.routes if route != profile.route]
    print_table(("profile", "route", "tested", ""), rows)


def _tested(profile: Profile, route: str) -> str:
    return profile.tested.get(route, "rendered only")


def show(
    profile: ProfileName,
    route: Route = None,
    sets: Sets = None,
    base: Base = None,
    platform: Platform = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a profile with its parents merged."""
    from envgen.api.profiles import describe_profile, show_profile

    loaded = open_profile(profile, route, sets, base, platform)
    if as_json:
        print_json(describe_profile(loaded))
    else:
        print_document(show_profile(loaded))


def schema(as_json: JsonFlag = False) -> None:
    """Print the JSON Schema of profiles, for editors."""
    from envgen.api.profiles import make_schema

    print(json.dumps(make_schema(), indent=None if as_json else 2))
