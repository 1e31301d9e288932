"""Totals for one proxy, as ratios to the direct connection."""

from statistics import median

from benchmarks.replay.match import Score


def summarise(arm: list[Score], direct: list[Score]) -> dict[str, float]:
    def total(scores: list[Score], name: str) -> float:
        return float(sum(getattr(score, name) or 0 for score in scores))

    def share(part: float, whole: float) -> float:
        return part / whole if whole else 0

    def added_ms(quantile: float) -> float:
        own, base = (sorted(t for s in scores for t in s.seconds) for scores in (arm, direct))
        if not own:
            return float("nan")  # played in process
        return 1000 * (own[int(quantile * len(own))] - base[int(quantile * len(base))])

    direct_bill = total(direct, "bill")
    net_bills = [(a.bill + a.look_up_bill) / d.bill for a, d in zip(arm, direct, strict=True)]
    thoughtless = [total(scores, "open_rounds_without_thinking") for scores in (arm, direct)]
    return {
        "calls": total(arm, "calls"),
        "faults": sum(len(score.faults) for score in arm),
        "streams_altered": total(arm, "streams_altered"),
        "breaches": total(arm, "breaches"),
        "tokens": total(arm, "input_tokens") / total(direct, "input_tokens"),
        "bill": total(arm, "bill") / direct_bill,
        **{f"  {part}": sum(s.parts[part] for s in arm) / direct_bill for part in arm[0].parts},
        "net_bill": (total(arm, "bill") + total(arm, "look_up_bill")) / direct_bill,
        "median_net_bill": median(net_bills),
        "worst_net_bill": max(net_bills),
        "sighted": 1 - share(total(arm, "blind_steps"), total(arm, "steps_with_needs")),
        "informed": 1 - share(total(arm, "mentions_unexplained"), total(arm, "mentions")),
        "notes_kept": 1 - share(total(arm, "note_chars_lost"), total(arm, "note_chars")),
        "state_kept": 1 - share(total(arm, "state_facts_lost"), total(arm, "state_facts")),
        "rules_kept": total(arm, "rule_kept") / len(arm),
        "asides_gone": share(total(arm, "aside_gone"), sum(s.aside_gone is not None for s in arm)),
        "thinking_lost": (thoughtless[0] - thoughtless[1]) / total(direct, "calls"),
        "cache_hits": share(total(arm, "cached_tokens"), total(arm, "input_tokens")),
        "peak_tokens": max(score.peak_tokens for score in arm),
        "added_ms_p50": added_ms(0.5),
        "added_ms_p99": added_ms(0.99),
    }


def table(totals: dict[str, dict[str, float]]) -> str:
    rows = [" " * 18 + "".join(f"{name:>14}" for name in totals)]
    for figure in totals["direct"]:
        digits = (
            0 if figure in ("calls", "faults", "streams_altered", "breaches", "peak_tokens") else 3
        )
        rows.append(f"{figure:18}" + "".join(f"{t[figure]:14.{digits}f}" for t in totals.values()))
    return "\n".join(rows)
