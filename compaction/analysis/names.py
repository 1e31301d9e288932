"""Names in a text: files, symbols, branches, hashes and the like, as opposed to plain words."""

import re
from enum import StrEnum
from functools import lru_cache
from itertools import chain

SHORTEST = 6  # a shorter name is as quickly guessed as looked up
LONGEST = 80
PROSE = (".md", ".mdx", ".rst", ".txt")


class Shape(StrEnum):
    FILE = "file"
    SYMBOL = "symbol"  # tickets and other numbered things too
    MEMBER = "member"  # `config.load`
    SLUG = "slug"  # a branch, a package, or only two words with a hyphen
    HASH = "hash"


_RUN = re.compile(rf"\w[\w.-]{{{SHORTEST - 2},}}\w", re.ASCII)
_COINED = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_][_.-]+[^\W_]|[A-Za-z]\d")
_FILE = re.compile(
    r"\.(?:[cmh]|c[cs]|[ch]pp|s?css|exs?|go|heex|html|ini|java|[cm]?[jt]sx?|jsonl?|kt|lock|log"
    r"|mdx?|php|pyi?|r[bs]|rst|sh|sql|svelte|swift|toml|txt|vue|xml|ya?ml|cfg|csv|mod|proto|tf)$"
)
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f][0-9a-f-]{5,}")
_PHRASE = re.compile(r"[A-Z][A-Za-z]*(?:-[a-z]+)+")  # "Pre-existing", "AI-focused"


def names_in(text: str) -> tuple[str, ...]:
    """Each name once. A path gives its folders and its file."""
    runs = dict.fromkeys(_RUN.findall(text))
    return tuple(dict.fromkeys(chain.from_iterable(map(_names_of, runs))))


@lru_cache(maxsize=1 << 13)
def shape_of(name: str) -> Shape:
    if _FILE.search(name):
        return Shape.FILE
    if _HASH.fullmatch(name):
        return Shape.HASH
    if "-" in name:
        return Shape.SYMBOL if any(map(str.isdigit, name)) else Shape.SLUG
    return Shape.MEMBER if "." in name else Shape.SYMBOL


@lru_cache(maxsize=1 << 13)
def _names_of(run: str) -> tuple[str, ...]:
    if len(run) > LONGEST or not _COINED.search(run) or _PHRASE.fullmatch(run):
        return ()
    shape = shape_of(run)
    if run[0].isdigit() and shape not in (Shape.FILE, Shape.HASH):
        return ()  # a time, a size or an address
    if shape is not Shape.MEMBER:
        return (run,)
    members = [part for part in run.split(".") if len(part) >= SHORTEST and _COINED.search(part)]
    return (*members, run) if run.count(".") < 3 and run[1] != "." else tuple(members)
