"""The shell commands that leave something behind: a branch, a commit, a verdict on the tests."""

import re
from enum import Enum, auto
from typing import NamedTuple

from compaction.analysis.activity import commands_of
from compaction.analysis.history import Step
from compaction.analysis.names import is_file
from compaction.analysis.outputs import clean
from killick_core.agents.shell import Command
from killick_core.memo import per_object

_GIT_OPTIONS = frozenset({"-C", "-c"})
_MOVES_TREE = frozenset(
    "am apply checkout cherry-pick merge pull rebase reset restore revert".split()
)
_TEST_PROGRAM = re.compile(
    r"pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats|gotestsum"
    r"|(?:run_?)?tests?\.(?:sh|py)"
)
_TEST_TASK = re.compile(r"(?:tests?|nextest)(?:[:_-].*)?")
_RUNNERS = frozenset(
    "bazel bun bundle bunx cargo composer deno dotnet flutter go gradle gradlew hatch just make "
    "mise mix mvn mvnw npm npx nx pdm pnpm poetry python python3 rails rake sbt swift task "
    "timeout turbo uv uvx yarn zig".split()
)
_INSTALLS = frozenset({"add", "install", "remove", "pip"})
_ASKS_BRANCH = frozenset({"--show-current", "--abbrev-ref"})
_NAMES_BRANCH = re.compile(
    r"^(?:On branch (\S+)$|Switched to (?:a new )?branch '(.+)'|\[(\S+) [0-9a-f]{7,}\] )",
    re.MULTILINE,
)


class Effect(Enum):
    BRANCH = auto()
    WORKTREE = auto()
    STASH = auto()
    COMMIT = auto()
    PUSH = auto()
    TEST = auto()


class Run(NamedTuple):
    effect: Effect
    step: Step
    line: str  # the whole command line
    command: Command


@per_object
def runs_in(step: Step) -> list[Run]:
    found = ((effect_of(command), line, command) for line, command in commands_of(step))
    return [Run(effect, step, line, command) for effect, line, command in found if effect]


def effect_of(command: Command) -> Effect | None:
    if command.program not in ("git", "gh"):
        return Effect.TEST if _runs_tests(command) else None
    match [command.program, *command.operands(_GIT_OPTIONS)]:
        case ["git", "switch", *_] | ["gh", "pr", "checkout", *_]:
            return Effect.BRANCH
        case ["git", "checkout", *targets] if _is_new(command) or _names_branch(command, targets):
            return Effect.BRANCH
        case ["git", "worktree", "add" | "remove", *_]:
            return Effect.WORKTREE
        case ["git", "stash", *rest] if rest[:1] not in (["list"], ["show"]):
            return Effect.STASH
        case ["git", "commit", *_]:
            return Effect.COMMIT
        case ["git", "push", *_]:
            return Effect.PUSH
    return None


@per_object
def moves_tree(step: Step) -> bool:
    """Whether it may have changed files that it does not name."""
    return not step.was_stopped and any(_moves_tree(command) for _, command in commands_of(step))


@per_object
def branch_shown(step: Step) -> str:
    """The branch that git's output says it is on, if it says."""
    asked = [command for _, command in commands_of(step) if command.program != "cd"]
    if not any(command.program == "git" for command in asked) or step.files:
        return ""
    text = clean(step.output).text
    if _ASKS_BRANCH.intersection(asked[0].words) and not step.failed:
        return text.partition("\n")[0] if {"HEAD", "branch"} & {*asked[0].words} else ""
    return "".join(["", *_NAMES_BRANCH.findall(text)][-1])


def _moves_tree(command: Command) -> bool:
    operands = command.operands(_GIT_OPTIONS) if command.program == "git" else []
    if _is_new(command):
        flag = next(at for at, word in enumerate(command.words) if word in ("checkout", "switch"))
        return sum(word[:1] != "-" for word in command.words[flag:]) > 2  # from another commit
    is_known = effect_of(command) in (Effect.BRANCH, Effect.STASH)
    return is_known or not _MOVES_TREE.isdisjoint(operands[:1])


def _is_new(command: Command) -> bool:
    """Whether it makes a branch."""
    pairs = zip(command.words, command.words[1:], strict=False)
    return any(a in ("checkout", "switch") and b.lower() in ("-b", "-c") for a, b in pairs)


def _names_branch(command: Command, targets: list[str]) -> bool:
    """`git checkout` also restores files."""
    if {"--", "--ours", "--theirs", "-p"}.intersection(command.words) or len(targets) > 1:
        return False
    return all(target != "." and not is_file(target) for target in targets)


def _runs_tests(command: Command) -> bool:
    if _TEST_PROGRAM.fullmatch(command.program):
        return True
    words = [word.rpartition("/")[2] for word in command.operands()[:4]]
    if command.program not in _RUNNERS or _INSTALLS.intersection(words):
        return False
    tasks = (word for word in command.operands()[:4] if "." not in word)
    return any(map(_TEST_PROGRAM.fullmatch, words)) or any(map(_TEST_TASK.fullmatch, tasks))
