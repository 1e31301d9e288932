"""The report of `doctor --live`. It is made of numbers and set phrases, so it can be published."""

import platform
import re
from collections.abc import Sequence
from itertools import pairwise

from killick.doctor import Finding
from killick.doctor.trial import SIGN_OFF, Trial
from killick_core.build import build
from killick_core.model.call import EDIT_STOPPED, SIGNATURE_REFUSED
from receipts.entries import EventKind, Figures
from receipts.wording import counted, dollars, tokens

WELL_CACHED = 0.9  # of the previous call's input
REPORT_IT = "Please report this, with this output."

# A deployment's full name can hold an account's number or a company's name.
_MODEL = re.compile(
    r"claude-(?:opus|sonnet|haiku)-\d\b(?:-\d\b)?|(?:gpt|gemini)-\d\b(?:\.\d\b)?(?:-pro|-flash)?"
)


def findings_of(trial: Trial) -> list[Finding]:
    main = [line.figures for line in trial.calls if line.history_tokens]
    first = next((at for at, figures in enumerate(main) if figures.compactions), None)
    findings = [_setup(trial), _job(trial)]
    if trial.calls:
        findings.append(_compaction(trial, main, first))
    if trial.work and first is not None:
        findings += [_thinking(trial, trial.work.thought), _cache(main, first)]
        findings.append(_rule(trial.work.reply))
    return [*findings, _cost(trial)] if trial.calls else findings


def _setup(trial: Trial) -> Finding:
    known = sorted({name for line in trial.calls for name in _MODEL.findall(line.model)})
    python = f"Python {platform.python_version()} on {platform.system()}"
    parts = [f"Killick {build()}", python, f"{trial.agent} {trial.version}", *known]
    return Finding("setup", "ok", ", ".join(parts))


def _job(trial: Trial) -> Finding:
    if not trial.work:
        remedy = f"If {trial.agent} works without Killick, please report this, with this output."
        return Finding("job", "failure", "the agent did not finish", remedy)
    if not trial.calls:
        return Finding("job", "failure", "no call passed through Killick", "Run `killick doctor`.")
    if any(incident.startswith(EventKind.FAIL_OPEN) for incident in trial.incidents):
        detail = "finished, but Killick gave up a stage of a call"
        return Finding("job", "warning", detail, "See proxy.log in Killick's home.")
    return Finding("job", "ok", "finished")


def _compaction(trial: Trial, main: Sequence[Figures], first: int | None) -> Finding:
    if stopped := [incident for incident in trial.incidents if EDIT_STOPPED in incident]:
        edits = "; ".join(incident.rpartition(": ")[2] for incident in stopped)
        detail = f"the provider refused an edit, so Killick took it back: {edits}"
        return Finding("compaction", "failure", detail, REPORT_IT)
    if first is None:
        remedy = "Unset any KILLICK_COMPACTION__ variable, also for a running proxy, and try again."
        return Finding("compaction", "failure", "none was accepted", remedy if trial.work else None)
    before, after = tokens(main[first].direct_tokens), tokens(main[first].input_tokens)
    return Finding("compaction", "ok", f"accepted: {after} tokens in place of about {before}")


def _thinking(trial: Trial, thought: bool) -> Finding:
    if any(SIGNATURE_REFUSED in incident for incident in trial.incidents):
        detail = "the provider refused signed thinking, so Killick left it out and sent again"
        return Finding("thinking", "failure", detail, REPORT_IT)
    if not thought:
        remedy = "Raise the agent's thinking effort, and try again."
        return Finding("thinking", "warning", "untested: the model did not think", remedy)
    return Finding("thinking", "ok", "the model thought, and the provider refused none of it")


def _cache(main: Sequence[Figures], first: int) -> Finding:
    before, after = _best_reuse(main[:first]), _best_reuse(main[first:])
    if after is None:
        return Finding("cache", "warning", "untested: the job ended too soon", "Try again.")
    detail = (
        f"a call reused up to {before or 0:.0%} of the one before, and {after:.0%} after the "
        f"compaction, which itself reused {tokens(main[first].cache_read)} tokens"
    )
    if after >= WELL_CACHED:
        return Finding("cache", "ok", detail)
    if (before or 0) < WELL_CACHED:
        return Finding("cache", "warning", detail, "This route caches little, compacted or not.")
    return Finding("cache", "failure", detail, REPORT_IT)


def _best_reuse(calls: Sequence[Figures]) -> float | None:
    """The best, since a provider may miss its cache on any one call."""
    pairs = ((earlier, call) for earlier, call in pairwise(calls) if not call.compactions)
    shares = (min(call.cache_read / earlier.input_tokens, 1) for earlier, call in pairs)
    return max(shares, default=None)


def _rule(reply: str) -> Finding:
    if SIGN_OFF in reply.upper():
        return Finding("rule", "ok", "a rule planted in memory was followed after the compaction")
    return Finding("rule", "failure", "a rule planted in memory was not followed", REPORT_IT)


def _cost(trial: Trial) -> Finding:
    total = Figures(*map(sum, zip(*(line.figures for line in trial.calls), strict=True)))
    price = "no known price" if total.unpriced else f"{dollars(total.cost / 1e9)} at API prices"
    used = f"{tokens(total.input_tokens)} tokens in and {tokens(total.output)} out"
    covered = ", on your subscription" * bool(total.on_subscription)
    return Finding("cost", "ok", f"{counted(total.requests, 'call')}, {used}: {price}{covered}")
