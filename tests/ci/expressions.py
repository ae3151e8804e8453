"""The part of GitHub's expressions that envgen's workflows use. An unknown function is an error."""

import json
import re

_TOKEN = re.compile(r"'[^']*'|[A-Za-z_][\w.*-]*(?:\[\d+\])?|&&|\|\||[=!]=|[!(),]|\S")
_OPERATORS = {"&&": "and", "||": "or", "!": "not", "true": "True", "false": "False"}
_STATUS = re.compile(r"\b(always|cancelled)\(")
_FUNCTIONS = {
    "always": lambda: True,
    "cancelled": lambda: False,
    "format": lambda pattern, *values: pattern.format(*map(_text, values)),
    "fromJSON": json.loads,
    "join": lambda values, separator: separator.join(values),
    "startsWith": str.startswith,
}


def evaluate(expression, context):
    words = []
    for token in _TOKEN.findall(expression):
        if token in _OPERATORS or token in _FUNCTIONS or not token[0].isalpha():
            words.append(_OPERATORS.get(token, token))
        else:
            words.append(repr(_lookup(context, re.findall(r"[\w*-]+", token))))
    return eval(" ".join(words), dict(_FUNCTIONS))


def filled(text, context):
    return re.sub(r"\$\{\{(.*?)}}", lambda found: _text(evaluate(found[1], context)), text)


def holds(condition, context, *, all_passed):
    """Whether a job or a step with this `if` runs."""
    expression = (condition or "true").strip().removeprefix("${{").removesuffix("}}")
    return (all_passed or bool(_STATUS.search(expression))) and bool(evaluate(expression, context))


def _lookup(value, path):
    if not path or value is None:
        return value
    key, *rest = path
    if key == "*":
        return [_lookup(item, rest) for item in value.values()]
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    return _lookup(value.get(key), rest)


def _text(value):
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
