"""The catalogue, one module for each family. frameworks.yaml lists their operators, so that profiles can name them."""

from __future__ import annotations

import importlib

from envgen.data.frameworks import Framework
from envgen.verify.catalogue.definition import Operator


def operators_of(framework: Framework) -> dict[str, Operator]:
    """Those that it has, by name, in the order of the families."""
    modules = [importlib.import_module(f"{__name__}.{family}") for family in framework.catalogue]
    listed = {name for family in framework.catalogue.values() for name in family}
    return {operator.name: operator for module in modules for operator in module.OPERATORS if operator.name in listed}
