"""Figures in words, and the receipt's one-line forms."""

import time
from datetime import datetime

from receipts.summary import CacheLapse, Summary


def tokens(count: int) -> str:
    """980, 12.3k or 1.2M."""
    for unit, size in (("B", 10**9), ("M", 10**6), ("k", 1000)):
        if abs(count) >= max(size * 0.99995, 1000):
            return f"{count / size:.1f}{unit}"
    return str(count)


def dollars(usd: float) -> str:
    """In cents, or finer where cents would show a small amount as nothing."""
    size = abs(usd)
    text = "<$0.0001" if 0 < size < 0.00005 else f"${size:,.{4 if 0 < size < 0.01 else 2}f}"
    return f"-{text}" if usd < 0 else text


def percent(share: float) -> str:
    size = abs(share)
    form = ".1g" if size < 0.05 else ".1f" if size < 9.95 else ".0f"
    return f"{'-' * (share < 0)}{size:{form}}%"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def verdict(summary: Summary) -> str:
    """A saving, a loss or neither, as a sentence without its full stop."""
    if summary.claims_nothing and summary.observed:
        would = summary.observed
        verb = "cost an extra" if would.saved_percent < 0 else "saved about"
        size = amount(would.saved_usd, would.saved_percent)
        return f"Observing only. Compaction would have {verb} {size}"
    if summary.claims_nothing:
        return "Nothing saved, and nothing claimed"
    size = amount(summary.saved_usd, summary.saved_percent)
    if is_loss(summary):
        return f"A loss: about {size} more than going direct"
    return f"Saved about {size} against going direct"


def is_loss(summary: Summary) -> bool:
    return (summary.saved_percent or summary.avoided_tokens) < 0


def is_negligible(usd: float | None, share: float) -> bool:
    """Under one percent or one cent, which is not worth interrupting anyone for."""
    return abs(share) < 1 or (usd is not None and usd * share > 0 and abs(usd) < 0.01)


def outcome(summary: Summary, about: str = "about ") -> str:
    """What Killick did to the bill, in a few words. Tokens stay out: most are cached and cheap."""
    would = summary.observed if summary.claims_nothing else None
    usd, share = (would or summary).saved_usd, (would or summary).saved_percent
    size = about + amount(usd, share)
    if not share:
        return "observing, nothing to save yet" if would else "nothing saved yet"
    if summary.subscription and usd is None:
        result = f"saved {size} of your usage" if share > 0 else f"added {size} to your usage"
    else:
        result = f"saved {size}" if share > 0 else f"lost {size}"
    return f"observing, would have {result}" if would else result


def stop_message(summary: Summary) -> str:
    """Empty if there is nothing worth saying."""
    told = (summary.claims_nothing and summary.observed) or summary
    lines = [summary.warning] if summary.warning else []
    if not is_negligible(told.saved_usd, told.saved_percent):
        result = outcome(summary)
        lines.insert(0, f"{result[0].upper()}{result[1:]} in this session.")
    return "Killick: " + "\n".join(lines) if lines else ""


def status_line(summary: Summary) -> str:
    parts = [outcome(summary, about="~")]
    if summary.memories_recalled:
        parts.append(f"{counted(summary.memories_recalled, 'memory', 'memories')} recalled")
    if summary.cache_lapses:
        parts.append(cache_status(summary.cache_lapses, time.time()))
    if summary.warning:
        parts.append("history near its limit: /compact")
    return f"Killick: {' · '.join(parts)}"


def cache_status(lapses: list[CacheLapse], now: float) -> str:
    """With the time of day, since an idle agent does not redraw its status bar."""
    times = [datetime.fromisoformat(each.at).timestamp() for each in lapses]
    passed = sum(at <= now for at in times)
    lapse = lapses[max(passed - 1, 0)]
    price = f"{tokens(lapse.tokens)} tokens" if lapse.cost_usd is None else dollars(lapse.cost_usd)
    if passed:
        return f"cache cold, next message up to {price}"
    minutes = int(times[0] - now) // 60
    left = f"{minutes // 60} h" if minutes >= 120 else f"{minutes or '<1'} min"
    until = time.strftime("%H:%M", time.localtime(times[0]))
    return f"cache warm {left} (to {until}), then up to {price}"


def amount(usd: float | None, share: float) -> str:
    """The size of a saving or a loss, without its sign."""
    if usd is None or usd * share < 0:  # dollars that cover only some calls may point the other way
        return percent(abs(share))
    return f"{dollars(abs(usd))} ({percent(abs(share))})"


def no_calls(ledger_has_others: bool) -> str:
    if ledger_has_others:
        return "No calls match. `killick sessions` lists what the ledger has."
    return "No calls yet. Start an agent with `killick run claude`, or try `killick demo`."
