"""What is left of a schema, a description and an instruction file."""

import pytest

from proxy.standing.choosing import is_named
from proxy.standing.instructions import sections_of
from proxy.standing.tools import first_sentence, lean_schema, summary_of_built_in

TEXT = {"type": "string"}
SAID = {"description": "Words.", "title": "Title"}


@pytest.mark.parametrize(
    ("schema", "lean"),
    [
        (
            {"properties": {"description": TEXT | SAID, "title": TEXT}, "required": ["title"]},
            {"properties": {"description": TEXT, "title": TEXT}, "required": ["title"]},
        ),
        (
            {"default": SAID, "enum": [SAID], "const": SAID} | SAID,
            {"default": SAID, "enum": [SAID], "const": SAID},
        ),
        (
            {"anyOf": [{"items": TEXT | SAID}], "additionalProperties": False, "nullable": True},
            {"anyOf": [{"items": TEXT}], "additionalProperties": False, "nullable": True},
        ),
        ({"properties": {"anything": SAID}}, {"properties": {"anything": SAID}}),
        (
            {
                "items": {"$ref": "#/$defs/a"},
                "$defs": {"a": {"$ref": "#/$defs/b"}, "b": TEXT | SAID, "c": TEXT},
            },
            {"items": {"$ref": "#/$defs/a"}, "$defs": {"a": {"$ref": "#/$defs/b"}, "b": TEXT}},
        ),
        ({"$schema": "any", "type": "object", "$defs": {"c": TEXT}}, {"type": "object"}),
        ({"$ref": "#c", "$defs": {"c": TEXT}}, {"$ref": "#c", "$defs": {"c": TEXT}}),
        ({"$schema": "old", "items": [TEXT]}, {"$schema": "old", "items": [TEXT]}),
        (None, None),
    ],
)
def test_a_lean_schema_accepts_the_same_calls(schema, lean):
    assert lean_schema(schema) == lean


def test_first_sentences():
    assert (
        first_sentence("## Use\n\nFinds a page, e.g. by title. It is slow.")
        == "Finds a page, e.g. by title."
    )
    assert first_sentence("") == ""
    costly = "Starts a fleet. It is quick. Only use this when the user asks. It ends by itself."
    assert summary_of_built_in(costly) == "Starts a fleet. Only use this when the user asks."


@pytest.mark.parametrize(
    ("name", "prompt", "named"),
    [
        ("get_page", "Call get_page.", True),
        ("get_page", "Call get_pages.", False),
        ("task", "Finish the task in src/task.", False),
        ("task", "Use the task tool.", True),
        ("loop", "/loop 5m", True),
    ],
)
def test_an_ordinary_word_does_not_name_a_tool(name, prompt, named):
    assert is_named(name, prompt) is named


def kept(text):
    return "\n".join(section.kept for section in sections_of(f"# The title of it\n\n{text}"))


@pytest.mark.parametrize(
    "text",
    [
        "## Database\n\nTable names are plural, and the ids are UUIDs.",
        "## Architecture\n\n### Conventions\n\nThe handlers are thin.",
        "## Architecture\n\nThe core must not import the server.",
        "## Architecture\n\nFor a new page, add a route to the table.",
        "## Architecture\n\n**Never do this:**\n\n- a raw query in a view",
        "## Layout\n\n```\n├── gen/  # never edit this\n```",
        "## Temporary files\n\nAlways ask for a folder.\n\nThe shared one is wiped at night.",
        "## Examples\n\n```go\n// Bad\npanic(err)\n```",
        "## Examples\n\n```sh\nmake test\n```",
        "## Architecture\n\nHandler bleiben schlank und greifen nie direkt auf Tabellen zu. " * 3,
        "## Architecture\n\n处理器不得直接访问数据库",
    ],
)
def test_rules_stay(text):
    assert all(line in kept(text) for line in text.split("\n"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_reference_goes_and_headings_stay(newline):
    listing = "\n".join(f"- `lib/{name}.rb` - The {name}" for name in ("cart", "till", "tax"))
    text = f"## Tests\n\nThey are fast.\n\n{listing}\n\n"
    text += "## How it works\n\n```\n# A heading?\n```\nA bell rings."
    left = kept(text.replace("\n", newline))

    assert [line.strip() for line in left.split("\n") if line.strip()][1:] == [
        "## Tests",
        "They are fast.",
        "## How it works",
    ]
