"""What a run of steps did, in a line."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from compaction.analysis.history import Step
from compaction.analysis.outputs import clean, first_error
from killick_core.agents import shell
from killick_core.agents.tools import Verb, same_file
from killick_core.fence import inert_line, one_line
from killick_core.memo import per_object
from killick_core.model.conversation import flatten

COMMAND_CHARS = 200
PATTERN_CHARS = 80
OUTPUT_CHARS = 160
MOST_CALLS = 6
MOST_FILES = 8

# A command line made only of these is told by the files that it touches.
_FILE_PROGRAMS = frozenset(
    "ag apply_patch bat cat cd echo egrep fd find grep head less ls nl printf pwd rg sed sort tail "
    "tee tree true uniq wc".split()
)
_LONG_CD = re.compile(r"\Acd /\S{8,}(?=(?:/[^\s/]+){2} && )")  # some agents open every line with it
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?['"]?\w+['"]?""")
_MARKUP = re.compile(r"(?<!<)<[/|a-z]|killick", re.IGNORECASE)
_DONE = {Verb.READ: "read", Verb.EDIT: "edited", Verb.WRITE: "wrote", Verb.DELETE: "deleted"}
_TITLES = ("description", "skill", "name", "url", "query")


def describe(steps: Sequence[Step], *, outcomes: bool = False) -> str:
    """Names the latest calls of each kind. With `outcomes` it must be fenced."""
    files = defaultdict[Verb, Counter[str]](Counter)
    searches, others = dict[str, None](), dict[str, Step]()
    for step in steps:
        if step.failed and not step.command:
            continue
        for action in step.actions if is_on_files(step) else step.changes:
            if action.verb in _DONE and not step.failed:
                files[action.verb][short_name(action.path)] += 1
            elif action.verb is Verb.SEARCH and action.detail:
                searches[quoted(action.detail, PATTERN_CHARS)] = None
        if not is_on_files(step) and Verb.TODO not in step.verbs:
            others.pop(_call(step), None)
            others[_call(step)] = step
    said = [f"{done} {_files(verb, files[verb])}" for verb, done in _DONE.items() if verb in files]
    said += [f"searched for {_latest(list(searches), MOST_CALLS)}"] if searches else []
    told = [call + _outcome(step, outcomes) for call, step in list(others.items())[-MOST_CALLS:]]
    more = [f"and {len(others) - MOST_CALLS} more"] if len(others) > MOST_CALLS else []
    return "; ".join((*said, *told, *more))


def quoted(command: str, limit: int = COMMAND_CHARS) -> str:
    """The agent may copy it, so each cut is marked, and only what looks like markup is defused."""
    if (line := shell.without_heredocs(command)) != command:
        line = _HERE_DOCUMENT.sub(r"\g<0> […]", line)
    flattened = inert_line if _MARKUP.search(line) else one_line
    return f"`{flattened(line[: 4 * limit], limit)}`"


@per_object
def commands_of(step: Step) -> list[tuple[str, shell.Command]]:
    """Each simple command that it ran, after the command line that held it."""
    lines = (action.detail for action in step.actions if action.verb is Verb.RUN)
    return [(line, command) for line in lines for command in shell.commands(line)]


@per_object
def is_on_files(step: Step) -> bool:
    """Whether all that it did was to read, search or change files."""
    touches = any(verb in _DONE or verb is Verb.SEARCH for verb in step.verbs)
    return touches and all(command.program in _FILE_PROGRAMS for _, command in commands_of(step))


def title_of(step: Step) -> str:
    """What the agent called the call, or else its arguments."""
    arguments = step.use.call.arguments
    titles = (arguments.get(key) for key in _TITLES) if isinstance(arguments, dict) else ()
    return inert_line(str(next(filter(None, titles), None) or flatten(arguments)), COMMAND_CHARS)


def short_name(path: str) -> str:
    """A file's name, with the folder that it is in."""
    return inert_line("/".join(path.split("/")[-2:]).lstrip("/"), 80)


def by_folder(entries: Iterable[str]) -> Iterator[str]:
    """A line for each folder. One that lies within an earlier one is indented under it."""
    folders = defaultdict[str, list[str]](list)
    split = list(map(posixpath.split, entries))
    absolute = sorted({folder for folder, _ in split if folder.startswith("/")})
    for folder, name in split:
        spellings = [known for known in absolute if "/" in folder and same_file(folder, known)]
        folders[spellings[0] if len(spellings) == 1 else folder].append(inert_line(name, 100))
    for top in {"/".join(folder.split("/")[:3]) for folder in absolute}:
        within = [folder for folder in absolute if f"{folder}/".startswith(f"{top}/")]
        folders.setdefault(posixpath.commonpath(within or [top]), [])
    above = ""
    for folder in sorted(folders, key=lambda folder: folder.split("/")):
        is_within = above and folder.startswith(f"{above}/")
        above = above if is_within else folder
        label = inert_line(folder.removeprefix(f"{above}/") if is_within else folder or ".", 200)
        names = ", ".join(folders[folder])
        yield f"{'  ' if is_within else ''}- {label.rstrip('/')}/ {names}".rstrip()


def _files(verb: Verb, counts: Counter[str]) -> str:
    counted = verb is Verb.EDIT
    names = [f"{name} ({n} times)" if counted and n > 1 else name for name, n in counts.items()]
    return _latest(names, MOST_FILES)


def _latest(items: list[str], most: int) -> str:
    return ", ".join(items[-most:]) + (f" and {len(items) - most} more" if items[most:] else "")


@per_object
def _call(step: Step) -> str:
    if step.command:
        return f"ran {quoted(_LONG_CD.sub('cd …', step.command))}"
    return f"called {inert_line(step.use.call.name, 60)} ({title_of(step)})"


def _outcome(step: Step, quoting: bool) -> str:
    if step.was_stopped:
        return " (stopped by the user)"
    if step.failed:
        reason = f": {inert_line(first_error(step.output), OUTPUT_CHARS)}" if quoting else ""
        return f" (failed{reason})"
    is_short = quoting and len(step.output) <= 2 * OUTPUT_CHARS
    printed = clean(step.output).text.strip() if is_short else ""
    is_short = 0 < len(printed) <= OUTPUT_CHARS
    return f" (printed: {inert_line(printed, OUTPUT_CHARS)})" if is_short else ""
