"""The direct-cost model: the usage that a provider would have reported for the agent's request.

It starts from the usage that the provider did report, and estimates only the difference:

- Size. Within an epoch both requests grow by the same tokens, which the provider counts for us.
  Only injections, and the messages that arrive with a compaction, are counted by Killick.
- Cache. Within an epoch the provider's hit or miss is evidence of what the direct request would
  have met. On a compaction there is none, so the cache's lifetime and look-back decide. In doubt
  the direct request gets the hit, which makes the claim smaller.

Pure: each call leaves a `Trace`, from which the next call of that conversation carries on.
"""

from dataclasses import dataclass, replace

import msgspec

from killick_core.agents import agent_named
from killick_core.model.call import Call, Outcome
from killick_core.model.standing import trimmed_tokens
from killick_core.model.tokens import count_tokens
from killick_core.model.usage import ONE_HOUR, Terms, Usage
from killick_core.model.view import forwarded_tokens
from receipts.edits import Edits, is_expansion, measure, settled_tokens
from receipts.prices import LONG_CONTEXT

WHOLE_READ = 0.98  # of the last request: a read this long found all of it
MAX_SCALE = 2.0  # above this the provider is counting something that Killick cannot see


class Trace(msgspec.Struct, frozen=True):
    """Traces are stored: fields may be added, with defaults. Sizes are in the provider's tokens."""

    at: float = 0
    messages: int = 0
    counted: int = 0  # the agent's request, in Killick's tokens
    head: str = ""
    sent: int = 0
    direct: int = 0  # with `looked_up`
    looked_up: int = 0  # expansions, which the agent would not have needed direct
    lifetime: float = 0  # of its cache entry: as promised, or as long as one was seen to last
    caches: bool | None = None  # whether the provider caches these messages, once that is seen
    markers_matter: bool | None = None  # whether it caches only what is marked, once that is seen
    outlived: bool = False  # direct, the agent would have compacted this history while it was idle
    edits: Edits = Edits()
    observed: Edits = Edits()
    observed_gap: int = 0
    # The latest call to each other model, whose cache may outlast a switch away and back.
    others: tuple["Trace", ...] = ()

    @property
    def model(self) -> str:
        return self.head.rpartition(" ")[0].removesuffix(LONG_CONTEXT)


@dataclass(frozen=True)
class Cache:
    """What is known of the provider's cache at this call."""

    hit: bool  # the forwarded request found its history there
    warm: bool  # the direct request would have
    went_cold: bool  # the agent was idle for longer than the cache lasted
    caches: bool | None
    lifetime: float
    preamble: int  # its size: the part that stays cached when the history is rewritten


@dataclass(frozen=True)
class Counterfactual:
    """The call's usage with Killick's changes undone one by one, ending with the direct call's."""

    unedited: Usage
    without_expansions: Usage
    direct: Usage  # without Killick's cache markers either
    observed: Usage  # what observe mode's plan, if any, would have used
    trace: Trace
    scale: float
    cache: Cache
    rewritten: bool  # the forwarded request did not extend the one before


def estimate(outcome: Outcome, usage: Usage, latest: Trace | None, terms: Terms) -> Counterfactual:
    call, conversation = outcome.call, outcome.call.conversation
    model = call.model.removesuffix(LONG_CONTEXT)
    last, others = _by_model(latest, model, call.at)
    edits = measure(conversation, outcome.plan)
    forwarded = max(conversation.tokens - edits.removed, 1)
    # A provider rereads the request after each server-side tool. A direct call would pay that too.
    again = max(usage.input - round(call.token_scale * forwarded), 0) if outcome.served else 0
    sent = usage.input - again
    scale = min(sent / forwarded, MAX_SCALE)
    rewritten = outcome.compacted or edits.epoch != (last or Trace()).edits.epoch
    cache = _cache(outcome, usage, last, terms, scale, rewritten)

    unedited = usage
    if edits != Edits():
        size = _direct_size(conversation.tokens, sent, edits, last, scale, rewritten)
        if last and last.model != model:  # the new model's tokenizer may count fewer tokens
            size = min(size, sent + round(scale * edits.removed))
        read = _direct_read(usage, again, last, cache, rewritten)
        unedited = _resized(usage, size + again, read)
    without_expansions, looked_up = _without_expansions(outcome, unedited, latest, scale)
    direct = without_expansions
    markers_matter = _markers_matter(outcome, usage, last)
    if outcome.added_markers and markers_matter:
        direct = Usage(fresh=direct.input, output=direct.output)
    would = measure(conversation, outcome.observed) if outcome.observed else Edits()
    settled = 0
    if outcome.observed and would.epoch != (last or Trace()).observed.epoch:
        settled = round(scale * settled_tokens(conversation, outcome.observed))
    observed = _observed(usage, would, last or Trace(), scale, cache, settled)

    trace = Trace(
        at=call.at,
        messages=len(conversation.messages),
        counted=conversation.tokens,
        head=head_of(call),
        sent=sent,
        direct=unedited.input - again,
        looked_up=looked_up,
        lifetime=cache.lifetime,
        caches=cache.caches,
        markers_matter=markers_matter,
        outlived=_outlived(call, latest),
        edits=edits,
        observed=would,
        observed_gap=usage.input - observed.input,
        others=others,
    )
    return Counterfactual(
        unedited, without_expansions, direct, observed, trace, scale, cache, rewritten
    )


def head_of(call: Call) -> str:
    """The model and preamble, on which every cache entry depends."""
    return f"{call.model} {call.conversation.preamble.digest.hex()[:12]}"


def unreported_usage(outcome: Outcome, last: Trace | None, terms: Terms) -> Usage:
    """Killick's own count. It assumes a cache that works, which makes any claim smaller."""
    call = outcome.call
    trimmed = call.token_scale * trimmed_tokens(call.conversation, outcome.plan.standing)
    size = round(call.token_scale * forwarded_tokens(call.conversation, outcome.plan) - trimmed)
    warm = last and last.head == head_of(call) and call.at - last.at <= last.lifetime
    kept = round(call.token_scale * call.conversation.preamble.tokens)
    cached = (kept if outcome.compacted else last.sent) - trimmed if last and warm else 0
    read = min(max(round(cached), 0), size)
    read *= terms.read < 1
    return Usage(size - read, read, output=count_tokens(outcome.reply))


def _by_model(
    latest: Trace | None, model: str, now: float
) -> tuple[Trace | None, tuple[Trace, ...]]:
    """The trace to carry on from, and those to keep. Each model has a cache of its own."""
    if latest is None or latest.model == model:
        return latest, latest.others if latest else ()
    traces = (msgspec.structs.replace(latest, others=()), *latest.others)
    warm = {trace.model: trace for trace in traces if now - trace.at <= trace.lifetime}
    return warm.pop(model, latest), tuple(warm.values())


def _cache(
    outcome: Outcome, usage: Usage, last: Trace | None, terms: Terms, scale: float, rewritten: bool
) -> Cache:
    conversation = outcome.call.conversation
    preamble = round(scale * conversation.preamble.tokens)
    markers = (message.cache_ttl for message in reversed(conversation.messages[-4:]))
    unmarked = conversation.preamble.cache_ttl or terms.ttl_seconds
    if usage.cache_write_1h and not usage.cache_write:
        unmarked = max(unmarked, ONE_HOUR)
    lifetime: float = next(filter(None, markers), unmarked)
    stored = usage.input - usage.fresh > (preamble + usage.input) / 2
    if last is None:
        return Cache(False, False, False, stored or None, lifetime, preamble)

    idle, is_in_reach = outcome.call.at - last.at, in_reach(outcome, last)
    least_read = (min(preamble, last.sent) + last.sent) / 2
    if outcome.plan.epoch and not is_in_reach:
        least_read = WHOLE_READ * last.sent  # less may be due to Killick's marker at the join
    hit = not rewritten and usage.cache_read > least_read
    expired = idle > last.lifetime
    # The cache ignores some changes to the preamble, so a hit on it counts as no change.
    same_head = last.head == head_of(outcome.call) or usage.cache_read > preamble / 2
    expected = same_head and not expired and is_in_reach
    caches = last.caches
    if hit or stored:
        caches = True
    elif caches is None and expected and not rewritten:
        caches = False
    warm = hit or (expected and caches is not False)
    if not outcome.call.billing.expires_on_time:
        lifetime = max(lifetime, last.lifetime, idle if hit else 0)
    went_cold = expired and caches is True and not hit
    return Cache(hit, warm, went_cold, caches, lifetime, preamble)


def _markers_matter(outcome: Outcome, usage: Usage, last: Trace | None) -> bool | None:
    """A server that caches by itself reports no writes, or caches a request with no markers."""
    if last and last.markers_matter is not None:
        return last.markers_matter
    if outcome.added_markers:
        return True if usage.cache_write + usage.cache_write_1h else None
    conversation = outcome.call.conversation
    marked = conversation.preamble.cache_ttl or any(m.cache_ttl for m in conversation.messages)
    return False if usage.input > usage.fresh and not marked else None


def _outlived(call: Call, last: Trace | None) -> bool:
    rule = agent_named(call.agent).compacts_when_idle
    if last is None or rule is None:
        return False
    tokens, seconds = rule
    # If the agent was shown that size and still went on, it does not compact when idle.
    return last.outlived or (last.sent < tokens <= last.direct and call.at - last.at >= seconds)


def in_reach(outcome: Outcome, last: Trace) -> bool:
    """Whether the provider looks back from this request's marker as far as the last one's."""
    if (look_back := outcome.call.billing.look_back) is None:
        return True
    since = outcome.call.conversation.messages[last.messages :]
    marked = next((at for at, message in enumerate(since) if message.cache_ttl), len(since))
    return sum(len(m.parts) + len(m.signatures) for m in since[: marked + 1]) <= look_back


def _direct_size(
    counted: int, sent: int, edits: Edits, last: Trace | None, scale: float, rewritten: bool
) -> int:
    if last is None:
        return sent + round(scale * edits.removed)
    if rewritten:
        # What is left after a compaction is mostly prose, and no guide to the agent's own history.
        own_scale = min(last.direct / last.counted, MAX_SCALE) if last.counted else scale
        return last.direct + round(own_scale * (counted - last.counted))
    grown = sent - last.sent
    return last.direct + grown + round(scale * (edits.removed - last.edits.removed))


def _direct_read(
    usage: Usage, again: int, last: Trace | None, cache: Cache, rewritten: bool
) -> int:
    if last is None or not cache.warm:
        return usage.cache_read
    if rewritten:
        return last.direct + min(again, usage.cache_read)
    # An unexplained miss would have hit the direct request too. Its extra tokens still get the
    # cached price, so that a miss never raises the saving.
    gap = last.direct - last.sent
    return usage.cache_read + (gap if cache.hit else max(gap, 0))


def _without_expansions(
    outcome: Outcome, usage: Usage, last: Trace | None, scale: float
) -> tuple[Usage, int]:
    """Direct, the agent would neither make the extra call nor carry its result from then on."""
    if last is None or not (outcome.plan.epoch or outcome.plan.standing):
        return usage, 0
    uses = list(outcome.call.conversation.tool_uses(last.messages))
    expansions = [use for use in uses if is_expansion(use)]
    fetched = round(scale * sum(use.call.tokens + use.result.tokens for use in expansions))
    if expansions and len(expansions) == len(uses):
        # The result's first showing stays: the ledger's expansion event charges for that.
        usage = replace(_resized(usage, min(fetched, usage.input - usage.cache_read), 0), output=0)
    elif last.looked_up:
        cached = usage.cache_read - last.looked_up
        usage = _resized(usage, usage.input - last.looked_up, cached)
    return usage, last.looked_up + fetched


def _observed(
    usage: Usage, edits: Edits, last: Trace, scale: float, cache: Cache, settled: int
) -> Usage:
    """What observe mode's plan would have used, estimated from the direct request's usage."""
    if edits == Edits():
        return usage
    if edits.epoch != last.observed.epoch:
        size = usage.input - round(scale * edits.removed)
        return _resized(usage, size, min(usage.cache_read, cache.preamble + settled))
    size = usage.input - last.observed_gap - round(scale * (edits.removed - last.observed.removed))
    if cache.hit:
        return _resized(usage, size, usage.cache_read - last.observed_gap)
    return _resized(usage, size, min(usage.cache_read, cache.preamble if edits.epoch else size))


def _resized(usage: Usage, size: int, read: int) -> Usage:
    """A usage of another size, with its uncached tokens billed in the same proportions."""
    size = max(size, 0)
    read = max(0, min(read, size))
    share = (size - read) / max(usage.input - usage.cache_read, 1)
    write, write_1h = int(usage.cache_write * share), int(usage.cache_write_1h * share)
    return Usage(size - read - write - write_1h, read, write, write_1h, usage.output)
