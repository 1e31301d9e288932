"""Just enough of the shell's grammar to see which programs a command line runs, and on what.

Nothing is expanded or run, and no input is an error: what cannot be read yields fewer commands.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MAX_CHARS = 20_000  # past this a command line is carrying data

# Quoted text and a here-string are passed over. A substitution in quotes may still open one.
_HEREDOC = re.compile(r"""'[^']*'|"[^"$]*"|<<<|<<-?[ \t]*\\?(['"]?)(\w+)\1""")
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<redirect>[\d&]?>>?&?|<+)
      | (?P<separator>&&|\|\||[;|&()\n])
      | (?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*+"|\\.|[^\s;|&()<>'"\\])++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(["\\$`])')
_ASSIGNMENT = re.compile(r"\w+=")
_PREFIXES = frozenset({"sudo", "env", "time", "nice", "command", "then", "do", "else", "{", "!"})
# These print or filter what they are given, or only prepare for the command that matters.
INCIDENTAL = frozenset(
    "cd pushd popd pwd echo printf export set true sleep cat head tail less nl wc sort uniq cut tr "
    "tee sed awk grep egrep rg find ls tree jq xargs which test [ for done if fi mkdir".split()
)


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # the program, then its arguments, unquoted
    variables: list[str] = field(default_factory=list)  # set for it, as NAME=VALUE
    writes: list[str] = field(default_factory=list)  # targets of `>`
    appends: list[str] = field(default_factory=list)  # targets of `>>`
    piped: bool = False  # its output goes to the next command

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    def operands(self, valued: frozenset[str] = frozenset()) -> list[str]:
        """The arguments that are neither options nor the values of the `valued` options."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [word for before, word in pairs if word[:1] != "-" and before not in valued]


def commands(line: str) -> Iterator[Command]:
    """The simple commands of a command line, in order."""
    current, redirect = Command(), ""
    for token in _TOKEN.finditer(without_heredocs(line).replace("\\\n", " ")[:MAX_CHARS]):
        if token.lastgroup == "redirect":
            redirect = token[0]
        elif token.lastgroup == "separator":
            current.piped = token[0] == "|"
            if current.words or current.writes:
                yield current
            current, redirect = Command(), ""
        elif token.lastgroup == "word":
            _add(current, _QUOTED.sub(_unquote, token[0]), redirect)
            redirect = ""
    if current.words or current.writes:
        yield current


def without_heredocs(line: str) -> str:
    """The command line with the bodies of its here-documents taken out."""
    if "<<" not in line:
        return line
    kept: list[str] = []
    closing = ""
    for row in line.split("\n"):
        if closing:
            closing = "" if row.strip() == closing else closing
            continue
        kept.append(row)
        closing = next((found[2] for found in _HEREDOC.finditer(row) if found[2]), "")
    return "\n".join(kept)


def _add(command: Command, word: str, redirect: str) -> None:
    if not redirect:
        if not command.words and _ASSIGNMENT.match(word):
            command.variables.append(word)
        elif command.words or word not in _PREFIXES:
            command.words.append(word)
    elif redirect in (">", "1>") and not word.startswith("/dev/"):
        command.writes.append(word)
    elif redirect in (">>", "1>>") and not word.startswith("/dev/"):
        command.appends.append(word)


def _unquote(match: re.Match[str]) -> str:
    if match[2] is not None:
        return _ESCAPE_IN_QUOTES.sub(r"\1", match[2])
    return match[1] or match[3] or ""
