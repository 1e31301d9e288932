"""An afternoon's work on an imaginary web shop."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from killick_core.model.conversation import Json

PROJECT = "/demo/shop"
SESSION = "demo-today"


@dataclass(frozen=True)
class ToolRun:
    tool: str
    arguments: Json
    result: str
    failed: bool = False


@dataclass(frozen=True)
class Scene:
    prompt: str
    reply: str
    steps: tuple[ToolRun, ...] = ()
    pause_seconds: int = 60  # before the prompt


_NO_PYTHON = "Exit code 127\n/bin/bash: line 1: python: command not found"
EARLIER = (
    Scene("We decided to store all prices as integer cents, never as floats.", "Noted."),
    Scene(
        "Convert the cart totals.",
        "Cart totals are now in cents, and the tests pass. Refunds still use floats.",
        (
            ToolRun(
                "Edit",
                {
                    "file_path": f"{PROJECT}/shop/cart/totals.py",
                    "old_string": "float",
                    "new_string": "int",
                },
                "The file has been updated.",
            ),
            ToolRun("Bash", {"command": "python -m pytest"}, _NO_PYTHON, failed=True),
            ToolRun("Bash", {"command": "python3 -m pytest"}, "48 passed in 1.20s"),
        ),
    ),
)
QUESTION = Scene("How do we store prices?", "I would have to look that up.")

RULE = "From now on, don't touch the migrations folder without asking me first."
_ASIDE = Scene(
    "Unrelated: what is a good way to descale a kettle?",
    "Boil equal parts of water and white vinegar in the kettle, then rinse it well.",
)
_AREAS = {
    "cart": ("merge duplicate lines", "cap quantities at the stock level", "expire idle baskets"),
    "coupons": ("reject expired codes", "stop codes from stacking", "support a minimum spend"),
    "shipping": ("price parcels by weight", "add a free threshold", "skip weekend dispatch"),
    "tax": ("round each line half up", "exempt gift cards", "look up rates by postcode"),
    "refunds": ("allow partial amounts", "restock returned goods", "email a credit note"),
    "invoices": ("number them by year", "show the billing address", "export them as CSV"),
    "search": ("ignore accents", "rank titles above tags", "suggest close spellings"),
    "accounts": ("lock after five bad logins", "verify new addresses", "delete on request"),
}
_VERBS = "load save check build apply total render parse fetch merge split audit".split()
_NOUNS = "order line customer address rate batch entry ledger quote parcel region limit".split()


def today() -> Iterator[Scene]:
    for number, (area, changes) in enumerate(_AREAS.items()):
        for change in changes:
            first = change == changes[0]
            prompt = f"In {area}, {change}." + f" {RULE}" * (number == 1 and first)
            steps = tuple(_steps(area, change, first))
            reply = f"Changed shop/{area}/service.py to {change}. The {area} tests pass."
            yield Scene(prompt, reply, steps, 900 if first and number == 3 else 60)
        if number == 0:
            yield _ASIDE
    yield QUESTION


def _steps(area: str, change: str, first: bool) -> Iterator[ToolRun]:
    path = f"{PROJECT}/shop/{area}/service.py"
    if first:
        yield ToolRun(
            "Read", {"file_path": path.replace("service", "models")}, _module(f"{area}_row")
        )
        yield ToolRun("Read", {"file_path": path}, _module(area))
    old = random.Random(change).choice([n for n in _module(area).splitlines() if " = " in n])
    edit = {"old_string": old, "new_string": f"{old}\n    {change.replace(' ', '_')}(result)"}
    yield ToolRun("Edit", {"file_path": path} | edit, f"The file {path} has been updated.")
    yield ToolRun("Bash", {"command": f"pytest -v tests/{area}"}, _test_log(area, change))


def _module(area: str) -> str:
    pick = random.Random(area)
    functions = []
    for verb in _VERBS:
        for noun in pick.sample(_NOUNS, 3):
            other, limit = pick.choice(_NOUNS), pick.randrange(10, 900)
            functions.append(
                f"def {verb}_{area}_{noun}({noun}, {other}_id, *, limit={limit}):\n"
                f"    result = {area}_store.{pick.choice(_VERBS)}_{other}({other}_id, {limit})\n"
                f"    if result.{noun}_count > {limit}:\n"
                f'        raise ShopError("cannot {verb} {area} {noun} {limit}")\n'
                f"    return result.with_{other}({noun}.{pick.choice(_NOUNS)}_{limit})\n"
            )
    return "\n\n".join(functions)


def _test_log(area: str, change: str) -> str:
    pick = random.Random(change)
    tests = [f"test_{verb}_{noun}" for verb in _VERBS for noun in pick.sample(_NOUNS, 4)]
    lines = [f"tests/{area}/test_service.py::{test} PASSED" for test in tests]
    return "\n".join([*lines, f"{len(tests)} passed in {pick.uniform(1, 4):.2f}s"])
