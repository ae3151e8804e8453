"""Help texts that repeat what the tables in envgen/data say."""

import re
from typing import get_args

from envgen.cli import options
from envgen.data.distributions import default_distribution
from envgen.data.platforms import platforms


def help_of(option):
    return get_args(option)[1].help


def test_base_names_the_default_distribution():
    assert default_distribution().title in help_of(options.Base)


def test_platform_names_every_platform():
    named = re.findall(r"\w+/\w+", help_of(options.Platform))
    assert named == list(platforms())
