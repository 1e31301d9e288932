import ast
import re
from pathlib import Path

from killick.launch.agents import ASKERS, LAUNCHERS
from killick_core.agents import AGENTS

ROOT = Path(__file__).parents[2]
PACKAGES = ("killick", "killick_core", "certs", "compaction", "memory", "proxy", "receipts")
NAMES = {agent.name for agent in AGENTS}
ANY_NAME = re.compile(f'"(?:{"|".join(NAMES)})"')


def test_only_an_agents_own_files_hold_its_name():
    """Code that cannot spell a name cannot compare one."""
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    sources = {file: file.read_text() for file in files if file.stem.split("_")[0] not in NAMES}
    found = [
        f"{file.relative_to(ROOT)}:{node.lineno}"
        for file, source in sources.items()
        if ANY_NAME.search(source)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and node.value in NAMES
        if "Service(" not in source.splitlines()[node.lineno - 1]  # the `upstreams.gemini` setting
    ]
    assert found == []


def test_every_launcher_has_a_data_file():
    assert set(LAUNCHERS) <= NAMES


def test_the_agents_that_a_setting_may_name_are_those_that_can_be_asked():
    assert {agent.name for agent in AGENTS if agent.can_be_asked} == set(ASKERS)
