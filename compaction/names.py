"""Names in a text: files, symbols, branches, hashes and the like, as opposed to plain words."""

import re
from collections.abc import Iterator
from functools import lru_cache

SHORTEST = 6  # a shorter name is as quickly guessed as looked up
LONGEST = 80

_RUN = re.compile(rf"\w[\w.-]{{{SHORTEST - 2},}}\w", re.ASCII)
_COINED = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_][_.-]+[^\W_]|[A-Za-z]\d")
_FILE = re.compile(
    r"\.(?:[cmh]|c[cs]|[ch]pp|s?css|exs?|go|heex|html|ini|java|[cm]?[jt]sx?|jsonl?|kt|lock|log"
    r"|mdx?|php|pyi?|r[bs]|rst|sh|sql|svelte|swift|toml|txt|vue|xml|ya?ml|cfg|csv|mod|proto|tf)$"
)
_LETTER = re.compile("[A-Za-z]")


def names_in(text: str) -> Iterator[str]:
    """Each name once. A path gives its folders and its file."""
    runs = dict.fromkeys(_RUN.findall(text))
    return iter(dict.fromkeys(name for run in runs for name in _names_of(run)))


def is_file(name: str) -> bool:
    return bool(_FILE.search(name))


@lru_cache(maxsize=1 << 16)
def _names_of(run: str) -> tuple[str, ...]:
    if len(run) > LONGEST or not (_COINED.search(run) and _LETTER.search(run)):
        return ()
    if "." not in run or "-" in run or is_file(run):
        return (run,)
    members = [part for part in run.split(".") if len(part) >= SHORTEST and _COINED.search(part)]
    return (*members, run) if run.count(".") < 3 and run[1] != "." else tuple(members)
