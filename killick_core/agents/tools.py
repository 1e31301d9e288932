"""What a tool call does, whichever agent made it.

Known tools are recognised by name, unknown ones by their arguments, and shell commands and
JavaScript by what they run.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from killick_core.agents import AGENTS, Agent, shell
from killick_core.memo import per_object
from killick_core.model.conversation import Json, ToolCall


class Verb(StrEnum):
    READ = "read"
    EDIT = "edit"  # changes part of a file
    WRITE = "write"  # creates or replaces a whole file
    DELETE = "delete"
    SEARCH = "search"  # listings too
    RUN = "run"
    TODO = "to-do"  # sets or updates the agent's to-do list
    PLAN = "plan"  # puts a plan to the user
    ASK = "ask"  # puts a question to the user
    DELEGATE = "delegate"  # starts a sub-agent
    OTHER = "other"

    @property
    def changes(self) -> bool:
        return self in (Verb.EDIT, Verb.WRITE, Verb.DELETE)


@dataclass(frozen=True)
class Action:
    verb: Verb
    path: str = ""  # normalised; relative unless the call says where it ran
    detail: str = ""  # RUN: the whole command line. SEARCH: the pattern. OTHER: the tool's name
    partial: bool = False  # READ: only some of the file was asked for
    replacements: tuple[tuple[str, str], ...] = ()  # EDIT: (old text, new text), where quoted


def _plain(name: str) -> str:
    """A tool's name in lower case, without underscores or an MCP server's prefix."""
    return name.rpartition("__")[2].lower().replace("_", "")


def _table(*groups: Mapping[str, str]) -> dict[str, Verb]:
    return {_plain(n): Verb(v) for group in groups for v, ns in group.items() for n in ns.split()}


_TOOLS = _table(
    {"read": "view view_file read_text_file", "edit": "str_replace insert"},  # common tools
    {"write": "create create_file", "search": "find"},
    *(agent.tools for agent in AGENTS),
)
_PROGRAMS = _table(
    {"read": "cat nl bat less more head tail", "search": "grep egrep rg ag ack find fd ls tree"},
    {"write": "tee", "delete": "rm"},
)
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
_FOLDER_KEYS = ("workdir", "cwd", "dir_path", "directory")
_RANGE_KEYS = ("offset", "limit", "start_line", "end_line", "view_range", "head", "tail", "pages")
_OLD_TEXT_KEYS = ("old_string", "oldString", "old_str", "oldText")
_NEW_TEXT_KEYS = ("new_string", "newString", "new_str", "newText")
_COUNT_OPTIONS = frozenset({"-n", "-c"})
_SEARCH_OPTIONS = frozenset({"-A", "-B", "-C", "-g", "-m", "-t", "--glob", "--include", "--type"})

_PATCH_VERBS = {"Add": Verb.WRITE, "Update": Verb.EDIT, "Delete": Verb.DELETE}
# Left for `re` to compile on first use, since most hook calls need none of them.
_PATCHED_FILE = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)$"
_HUNK = r"(?m)(?:^(?:[-+ ].*)?\n)+"
_JS_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_JS_KEY = r"""["']?\b(?P<key>\w++)["']?\s*:\s*"""
_JS_PIECE = rf"(?s)\btools\.(?P<tool>\w+)|(?:{_JS_KEY})?(?P<string>{_JS_STRING})"


@per_object
def actions(call: ToolCall) -> tuple[Action, ...]:
    """What a call does, never empty. A shell command is a RUN, followed by what it touches."""
    if isinstance(call.arguments, str):
        found = _of_free_text(call.arguments)
    else:
        found = _of_arguments(call.name, call.arguments)
    return tuple(dict.fromkeys(found)) or (Action(Verb.OTHER, detail=call.name),)


def verb_of(tool: str) -> Verb | None:
    """What a tool does, if its name alone says so."""
    return _TOOLS.get(_plain(tool))


def split_name(agent: Agent, tool: str) -> tuple[str, str]:
    """A tool's MCP server, if it has one, and its own name."""
    found = re.fullmatch(agent.mcp_name or r"mcp__(.+?)__(.+)", tool)
    return (found[1], found[2]) if found else ("", tool)


def same_file(one: str, other: str) -> bool:
    """Whether two paths can name one file, when either may be relative to an unknown folder."""
    short, long = sorted((one, other), key=len)
    return bool(short) and (short == long or (short[0] != "/" and long.endswith(f"/{short}")))


def _of_arguments(name: str, arguments: Json) -> Iterator[Action]:
    folder = _first(arguments, _FOLDER_KEYS)
    path = _first(arguments, _PATH_KEYS)
    command = arguments.get("command") or arguments.get("cmd")
    verb = _TOOLS.get(_plain(name))
    if verb is None and path and isinstance(command, str):
        verb = _TOOLS.get(_plain(command))  # one editor tool with sub-commands
    if verb is None and path:
        verb = _guess(arguments)
    if verb is Verb.SEARCH:
        yield Action(verb, _locate(folder, path), _first(arguments, ("pattern", "query", "regex")))
    elif verb is not None and (path or not (verb is Verb.READ or verb.changes)):
        partial = verb is Verb.READ and any(arguments.get(key) for key in _RANGE_KEYS)
        yield Action(verb, path and _locate(folder, path), "", partial, _replacements(arguments))
    elif isinstance(command, list) and command:
        words = list(map(str, command))
        wrapped = len(words) == 3 and words[1] in ("-c", "-lc", "-Command")
        yield from _of_shell(words[2] if wrapped else " ".join(words), folder)
    elif isinstance(command, str):
        yield from _of_shell(command, folder)
    else:
        yield from _of_patch(_first(arguments, ("input", "patch", "patchText")), folder)


def _guess(arguments: Json) -> Verb | None:
    if any(key in arguments for key in (*_OLD_TEXT_KEYS, "edits")):
        return Verb.EDIT
    if "content" in arguments or "file_text" in arguments:
        return Verb.WRITE
    return Verb.SEARCH if "pattern" in arguments else None


def _replacements(arguments: Json) -> tuple[tuple[str, str], ...]:
    several = arguments.get("edits")
    edits = (
        [e for e in several if isinstance(e, dict)] if isinstance(several, list) else [arguments]
    )
    pairs = ((_first(edit, _OLD_TEXT_KEYS), _first(edit, _NEW_TEXT_KEYS)) for edit in edits)
    return tuple(pair for pair in pairs if pair[0])


def _of_free_text(source: str) -> Iterator[Action]:
    if source.lstrip().startswith("*** Begin Patch"):
        yield from _of_patch(source, "")
        return
    # JavaScript. Each call's arguments are taken from the string literals that follow it.
    calls: list[tuple[str, Json]] = [("", {})]
    for piece in re.finditer(_JS_PIECE, source):
        if piece["tool"]:
            calls.append((piece["tool"], {}))
            continue
        text = re.sub(r"(?s)\\(.)", _unescape, piece["string"][1:-1])
        key = "patch" if "*** Begin Patch" in text and not piece["key"] else piece["key"]
        if key in calls[-1][1]:
            calls.append((calls[-1][0], {}))
        if key:
            calls[-1][1][key] = text
    for name, arguments in calls:
        yield from _of_arguments(name, arguments)


def _of_patch(patch: str, folder: str) -> Iterator[Action]:
    pieces = re.split(_PATCHED_FILE, patch)
    for kind, path, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        hunks = [hunk.strip("\n").split("\n") for hunk in re.findall(_HUNK, body)]
        pairs = [(_side(hunk, without="+"), _side(hunk, without="-")) for hunk in hunks]
        replacements = tuple(pair for pair in pairs if pair[0])
        yield Action(_PATCH_VERBS[kind], _locate(folder, path.strip()), replacements=replacements)


def _side(hunk: list[str], without: str) -> str:
    return "\n".join(line[1:] for line in hunk if not line.startswith(without))


def _of_shell(line: str, folder: str) -> Iterator[Action]:
    yield Action(Verb.RUN, detail=line)
    for command in shell.commands(line):
        if command.program == "cd":
            folder = _locate(folder, next(iter(command.operands()), ""))
        elif command.program == "apply_patch":
            yield from _of_patch(line, folder)
        for action in _of_command(command):
            if action.verb is Verb.SEARCH or (action.path and not set(action.path) & set("$*`")):
                yield replace(action, path=_locate(folder, action.path))


def _of_command(command: shell.Command) -> Iterator[Action]:
    program, verb = command.program, _PROGRAMS.get(command.program)
    if program == "sed":
        in_place = any(word.startswith(("-i", "--in-place")) for word in command.words)
        scripts_apart = "-e" in command.words
        files = [word for word in command.operands(frozenset({"-e"})) if word]
        for path in files if scripts_apart else files[1:]:
            yield Action(Verb.EDIT if in_place else Verb.READ, path, partial=not in_place)
    elif verb is Verb.SEARCH:
        operands = command.operands(_SEARCH_OPTIONS)
        lists = program in ("find", "ls", "tree")
        pattern, paths = ("", operands[:1]) if lists else ("".join(operands[:1]), operands[1:])
        yield from (Action(verb, path, pattern) for path in paths)
    elif verb is Verb.READ and not command.writes and not command.appends:
        clips = program in ("head", "tail")
        paths = command.operands(_COUNT_OPTIONS if clips else frozenset())
        yield from (Action(verb, path, partial=clips or command.piped) for path in paths)
    elif verb is not None and verb.changes:
        appends = verb is Verb.WRITE and "-a" in command.words
        yield from (Action(Verb.EDIT if appends else verb, path) for path in command.operands())
    yield from (Action(Verb.WRITE, path) for path in command.writes)
    yield from (Action(Verb.EDIT, path) for path in command.appends)


def _locate(folder: str, path: str) -> str:
    joined = posixpath.join(folder, path)
    return posixpath.normpath(joined) if joined else ""


def _first(arguments: Json, keys: tuple[str, ...]) -> str:
    return next((value for key in keys if isinstance(value := arguments.get(key), str)), "")


def _unescape(match: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t", "r": "\r"}.get(match[1], match[1])
