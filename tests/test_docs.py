"""The manual agrees with the product. Run as a module, this rewrites the index of settings."""

import re
from collections import defaultdict
from pathlib import Path

import click
import pytest

from killick.main import killick
from killick_core.settings.load import declared

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONFIGURATION = ROOT / "docs" / "configuration.md"
INDEX_START = "## Settings\n\n"

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def settings_index():
    """Names alone, since `killick config list SECTION` gives defaults and meanings."""
    sections = defaultdict(list)
    for name, field, _ in declared():
        section, _, key = name.partition(".")
        sections[section].append(f"`{key}`{'†' if field.metadata.get('per_project') else ''}")
    return "".join(f"- **{section}**: {', '.join(keys)}\n" for section, keys in sections.items())


def test_the_index_of_settings_is_current():
    assert CONFIGURATION.read_text("utf-8").partition(INDEX_START)[2] == settings_index()


@every_page
def test_settings_that_a_page_names_exist(page):
    names = [name for name, _, _ in declared()]
    sections = "|".join({name.partition(".")[0] for name in names})
    mentioned = re.findall(rf"`((?:{sections})\.[a-z_.]+)(?: = .*?)?`", page.read_text())

    for name in (name for name in mentioned if not name.endswith((".db", ".py", ".json", ".onnx"))):
        assert any(f"{known}.".startswith(f"{name}.") for known in names), name


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_command_is_in_the_manual_and_has_help(cli):
    manual = "\n".join(page.read_text() for page in PAGES)

    for name in killick.list_commands(click.Context(killick)):
        assert re.search(rf"killick {name}\b", manual), name
        assert cli(name, "--help").stdout.startswith(f"Usage: killick {name}")


if __name__ == "__main__":
    prose = CONFIGURATION.read_text("utf-8").partition(INDEX_START)[0]
    CONFIGURATION.write_text(prose + INDEX_START + settings_index(), "utf-8")
