"""A tool's short form: its name, its first sentence, and a schema that accepts the same calls."""

import json
import re
from typing import Any

from killick_core.jsonish import string
from killick_core.language.sentences import segments
from killick_core.model.conversation import Json
from proxy.dialects.definitions import SCHEMA_KEYS

LONGEST_SENTENCE = 400  # characters

_ANNOTATIONS = ("description", "title", "examples", "example", "$comment", "markdownDescription")
_DEFINITIONS = ("$defs", "definitions")
# Where a schema holds others. Any other value, such as a default, is data and stays as it is.
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", *_DEFINITIONS)
_NESTED = re.compile(
    r"(any|one|all)_?of|(prefix_?|additional|unevaluated)?items|not|if|then|else|contains"
    r"|(additional|unevaluated)_?properties|propertyNames",
    re.IGNORECASE,
)
_REF = re.compile(r'"\$?(?:ref|dynamicRef|recursiveRef)": "([^"]*)"')
_LOCAL_REF = re.compile(r"#/(\$defs|definitions)/([\w.-]+)(?:/.*)?")
# Without these, a schema means the same in every draft, and need not say which it follows.
_OF_OLD_DRAFTS = re.compile(r'"items": \[|"dependencies"|"exclusiveM\w+": (?:true|false)')
_RESTRICTION = re.compile(
    r"\b(?:only (?:call|use)|(?:call|use) (?:this|it)(?: tool)? only)\b", re.I
)


def shortened(tool: Json, description: str) -> Json:
    short = tool | {key: lean_schema(tool[key]) for key in SCHEMA_KEYS if key in tool}
    short.pop("input_examples", None)
    return short | {"description": description} if description else short


def first_sentence(text: str) -> str:
    """A heading is not a sentence, unless there is nothing else."""
    found = [each.strip() for each in segments(text[: 4 * LONGEST_SENTENCE]) if each.strip()]
    first = next((each for each in found if not each.startswith("#")), "".join(found[:1]))
    if len(first) > LONGEST_SENTENCE:
        return first[:LONGEST_SENTENCE].rsplit(" ", 1)[0] + "…"
    return first


def summary_of_built_in(description: str) -> str:
    """Some cost a great deal when called, so what says when they may be is kept too."""
    first, found = first_sentence(description), map(str.strip, segments(description))
    limit = next((each for each in found if _RESTRICTION.search(each)), first)
    return first if limit == first or limit.endswith(":") else f"{first} {limit}"


def description_of(tool: Json) -> str:
    return string(tool.get("description"))


def lean_schema(schema: Any) -> Any:
    lean = _without_annotations(_without_unused_definitions(schema), is_root=True)
    if isinstance(lean, dict) and not _OF_OLD_DRAFTS.search(json.dumps(lean)):
        return {key: value for key, value in lean.items() if key != "$schema"}
    return lean


def _without_annotations(schema: Any, *, is_root: bool = False) -> Any:
    if isinstance(schema, list):
        return [_without_annotations(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    lean: Json = {}
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            lean[key] = {name: _without_annotations(each) for name, each in value.items()}
        elif _NESTED.fullmatch(key):
            lean[key] = _without_annotations(value)
        elif key not in _ANNOTATIONS:
            lean[key] = value
    return lean if lean or is_root else schema  # some providers refuse an empty one


def _without_unused_definitions(schema: Any) -> Any:
    """Servers made from an OpenAPI file put all of its types into every tool."""
    if not isinstance(schema, dict):
        return schema
    groups = {key: schema[key] for key in _DEFINITIONS if isinstance(schema.get(key), dict)}
    waiting = [{key: value for key, value in schema.items() if key not in groups}]
    used = set[tuple[str, str]]()
    while waiting and groups:
        for ref in _REF.findall(json.dumps(waiting.pop())):
            local = _LOCAL_REF.fullmatch(ref)
            if not local or local[2] not in groups.get(local[1], ()):
                return schema  # it might lead anywhere
            if (local[1], local[2]) not in used:
                used.add((local[1], local[2]))
                waiting.append(groups[local[1]][local[2]])
    kept = {
        key: {n: s for n, s in group.items() if (key, n) in used} for key, group in groups.items()
    }
    return {key: kept.get(key, value) for key, value in schema.items() if kept.get(key, True)}
