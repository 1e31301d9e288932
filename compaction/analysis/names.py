"""Names in a text: files, symbols, branches and the like, as opposed to plain words."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

SHORTEST = 6  # a shorter name is as quickly guessed as looked up
LONGEST = 80
PROSE = (".md", ".mdx", ".rst", ".txt")


_RUN = re.compile(rf"\w[\w.-]{{{SHORTEST - 2},}}\w", re.ASCII)
_COINED = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_][_.-]+[^\W_]|[A-Za-z]\d")
_FILE = re.compile(
    r"\.(?:[cmh]|c[cs]|[ch]pp|s?css|exs?|go|heex|html|ini|java|[cm]?[jt]sx?|jsonl?|kt|lock|log"
    r"|mdx?|php|pyi?|r[bs]|rst|sh|sql|svelte|swift|toml|txt|vue|xml|ya?ml|cfg|csv|mod|proto|tf)$"
)
_PHRASE = re.compile(r"[A-Z][A-Za-z]*(?:-[a-z]+)+")  # "Pre-existing", "AI-focused"
# A list of parameters may run over several lines.
_DEFINITION = re.compile(
    r"^[ \t]*((?:(?:export|default|pub|async|public|private|static|abstract) )*"
    r"(?:class|def|defp|defmodule|enum|fn|fun|func|function|interface|struct|trait|type"
    r"|(?<=export )const) (?:\([^)\n]*\) )?(\w+)(?:\(\n[^(){}]{0,400}\))?.*)",
    re.MULTILINE,
)


def names_in(text: str) -> tuple[str, ...]:
    """Each name once. A path gives its folders and its file."""
    runs = dict.fromkeys(_RUN.findall(text))
    return tuple(dict.fromkeys(chain.from_iterable(map(_names_of, runs))))


def definitions_in(code: str) -> Iterator[tuple[str, str]]:
    """The name and the signature of each."""
    return ((name, line.rstrip(" {:")) for line, name in _DEFINITION.findall(code))


def is_file(name: str) -> bool:
    return _FILE.search(name) is not None


@lru_cache(maxsize=1 << 13)
def _names_of(run: str) -> tuple[str, ...]:
    if len(run) > LONGEST or not _COINED.search(run) or _PHRASE.fullmatch(run):
        return ()
    if is_file(run):
        return (run,)
    if run[0].isdigit():
        return ()  # a time, a size or an address
    return tuple(part for part in run.split(".") if len(part) >= SHORTEST and _COINED.search(part))
