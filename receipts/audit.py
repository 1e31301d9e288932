"""The calls behind a receipt, one by one, to check against a provider's bill."""

import time
from dataclasses import dataclass

from receipts.layout import Table
from receipts.reading import Line
from receipts.summary import iso_time


@dataclass(frozen=True)
class AuditedCall:
    """Its fields are those of `killick receipt --calls --json`."""

    at: str
    session: str
    model: str
    usage: dict[str, int]
    output_tokens: int
    direct_input_tokens: int
    direct_cache_read_tokens: int
    cost_usd: float | None
    direct_cost_usd: float | None
    remarks: list[str]


def audit(line: Line) -> AuditedCall:
    figures = line.figures
    remarks = {
        f"{figures.requests} calls, trimmed": figures.requests > 1,
        "compacted": figures.compactions,
        "cold": figures.cold_gaps,
        "failed": figures.failed,
        "cancelled": figures.cancelled,
        "answered": figures.answered,
        "no usage": figures.missing_usage,
        "estimated": figures.estimated,
        "unclaimed": figures.past_limit,
    }
    return AuditedCall(
        at=iso_time(line.at),
        session=line.session,
        model=line.model,
        usage=figures.input_by_category,
        output_tokens=figures.output,
        direct_input_tokens=figures.direct_tokens,
        direct_cache_read_tokens=figures.direct_cache_read,
        cost_usd=figures.usd(figures.cost),
        direct_cost_usd=figures.usd(figures.direct_cost),
        remarks=[remark for remark, applies in remarks.items() if applies],
    )


def audit_table(lines: list[Line]) -> Table:
    header = ("Call", "Input", "Cached", "Output", "Cost", "Direct (est.)", "Cached", "Cost")
    return Table([header, *map(_row, lines)])


def _row(line: Line) -> tuple[str, ...]:
    call, figures = audit(line), line.figures

    def usd(amount: float | None) -> str:
        return "-" if amount is None else f"${amount:.4f}"

    return (
        " ".join([time.strftime("%m-%d %H:%M:%S", time.localtime(line.at)), *call.remarks]),
        *(f"{count:,}" for count in (figures.input_tokens, figures.cache_read, figures.output)),
        usd(call.cost_usd),
        *(f"{count:,}" for count in (figures.direct_tokens, figures.direct_cache_read)),
        usd(call.direct_cost_usd),
    )
