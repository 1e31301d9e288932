"""Writ's rules and LoCoMo's conversations, as memories to import and labelled queries."""

import ast
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import count, takewhile

from benchmarks.fetch.sessions import Json

UNANSWERABLE = 5  # LoCoMo's category
_RULE = re.compile(r"^CREATE \(:Rule \{(.*)\}\);$", re.MULTILINE)
_PROPERTY = re.compile(r"(\w+): ('(?:[^'\\]|\\.)*'|\[.*?\]|true|false)")
_RULE_FIELDS = ("trigger", "statement", "rationale", "tags", "severity", "confidence")
_TURN_ID = re.compile(r"D:?(\d+):(\d+)")  # some are misspelt, and some run together


def ranked_rules(cypher: str, unranked: Collection[str]) -> list[Json]:
    rules = []
    for properties in _RULE.findall(cypher):
        found = dict(_PROPERTY.findall(properties))
        rule_id = ast.literal_eval(found["rule_id"])
        if found.get("mandatory") != "true" and rule_id not in unranked:
            rule = {name: ast.literal_eval(found[name]) for name in _RULE_FIELDS if name in found}
            text = f"{rule['trigger']}\n{rule['statement']}"
            rules.append({"id": rule_id, "kind": "rule", "text": text, **rule})
    return sorted(rules, key=lambda rule: rule["id"])


def rule_queries(labels: Json, rules: list[Json]) -> Iterator[Json]:
    ranked = {rule["id"] for rule in rules}
    for label in labels["queries"]:
        if (expected := label["expected_rule_id"]) in ranked:
            yield {"query": label["query"], "expected": [expected], "set": label["set"]}


def turns(conversation: Json) -> Iterator[Json]:
    for name in takewhile(conversation.__contains__, (f"session_{n}" for n in count(1))):
        at = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[name]:
            text = f"{turn['speaker']}: {turn['text']}"
            yield {"id": turn["dia_id"], "text": text, "created_at": at.isoformat()}


def questions(asked: list[Json], known_turns: list[Json]) -> Iterator[Json]:
    known = {turn["id"] for turn in known_turns}
    for each in asked:
        cited = (f"D{int(s)}:{int(t)}" for s, t in _TURN_ID.findall(" ".join(each["evidence"])))
        expected = [turn_id for turn_id in dict.fromkeys(cited) if turn_id in known]
        if expected and each["category"] != UNANSWERABLE:
            yield {"query": each["question"], "expected": expected, "category": each["category"]}
