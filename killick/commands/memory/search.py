"""`killick memory search` and `eval`."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from killick.commands.memory.workspace import open_workspace, ready_searcher
from killick.output import json_option, print_json, printable_line
from killick_core.local.files import read_lines, read_text

if TYPE_CHECKING:
    from memory.recall.ranking import Hit

THRESHOLDS = (0.0, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)


@click.command()
@click.argument("query", nargs=-1)
@click.option("--stdin", "from_stdin", is_flag=True, help="Answer one query a line.")
@click.option("--limit", type=click.IntRange(1), help="The most hits for a query.")
@json_option
def search(query: tuple[str, ...], from_stdin: bool, limit: int | None, as_json: bool) -> None:
    """Rank memories for QUERY, exactly as the proxy would."""
    if bool(query) == from_stdin:
        raise click.UsageError("Give either a QUERY or --stdin.")
    workspace = open_workspace()
    retrieval = workspace.settings.retrieval
    settings = replace(retrieval, limit=limit or retrieval.limit)
    searcher = ready_searcher(workspace)
    lines = read_lines(sys.stdin.buffer, "replace") if from_stdin else [" ".join(query)]
    for asked in (line.removesuffix("\n") for line in lines):
        hits = searcher.search(workspace.project, asked, settings).hits
        if as_json:
            click.echo(json.dumps([_hit_json(hit) for hit in hits]))
            continue
        if from_stdin:
            click.secho(printable_line(asked), bold=True)
        for hit in hits:
            cosine = " n/a" if hit.cosine is None else f"{hit.cosine:.2f}"
            figures = click.style(f"score {hit.score:.2f}  cosine {cosine}", dim=True)
            click.echo(f"  {figures}  ".join(map(printable_line, (hit.memory.id, hit.memory.text))))
        if not hits:
            click.echo("Nothing in Killick on this.")


@click.command("eval")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def evaluate(file: Path, as_json: bool) -> None:
    """Measure recall on FILE: JSON Lines of {"query": …, "expected": [ids]}.

    An empty `expected` means that the right answer is to abstain.
    """
    from memory.recall import evaluation

    queries = evaluation.read_queries(read_text(file), str(file))
    workspace = open_workspace()
    searcher = ready_searcher(workspace)
    settings = replace(workspace.settings.retrieval, limit=evaluation.DEPTH)
    swept = THRESHOLDS if searcher.embedder.model else ()
    runs: dict[float, list[list[str]]] = {t: [] for t in sorted({*swept, settings.min_cosine})}
    for query in queries:
        for threshold, answers in runs.items():
            tuned = replace(settings, min_cosine=threshold)
            hits = searcher.search(workspace.project, query.query, tuned).hits
            answers.append([hit.memory.id for hit in hits])
    current = runs[settings.min_cosine]
    sweep = []
    for threshold, answers in runs.items():
        change = evaluation.hit_difference(queries, answers, current)
        scores = asdict(evaluation.score(queries, answers))
        sweep.append({"min_cosine": threshold, **scores, "hit_change": change and asdict(change)})
    answerable = sum(bool(query.expected) for query in queries)
    report = {
        "answerable": answerable,
        "unanswerable": len(queries) - answerable,
        "min_cosine": settings.min_cosine,
        **asdict(evaluation.score(queries, current)),
        "sweep": sweep,
    }
    expected = {str(id) for query in queries for id in query.expected}
    if missing := len(expected) - len(workspace.store.find(workspace.project, expected)):
        click.echo(f"Warning: {missing} of the expected ids are not in this project.", err=True)
    (print_json if as_json else _print_report)(report)


def _print_report(report: Any) -> None:
    def shown(estimate: dict[str, float] | None, sign: str = "") -> str:
        if estimate is None:
            return "n/a"
        return "{:{s}.3f} [{:{s}.3f}, {:{s}.3f}]".format(*estimate.values(), s=sign)

    def false(row: dict[str, Any]) -> str:
        return f"{row['false_injections']} of {report['unanswerable']}"

    click.echo(f"hit@5             {shown(report['hit_at_5'])} on {report['answerable']} queries")
    click.echo(f"MRR@5             {shown(report['mrr_at_5'])}")
    click.echo(f"false injections  {false(report)}: {shown(report['false_injection_rate'])}")
    click.echo(f"\n{'min_cosine':12}{'hit@5':22}{'against the setting':26}false injections")
    for row in report["sweep"]:
        mark = " *" if row["min_cosine"] == report["min_cosine"] else ""
        cells = f"{row['min_cosine']:.2f}{mark:8}{shown(row['hit_at_5']):22}"
        click.echo(f"{cells}{shown(row['hit_change'], '+'):26}{false(row)}")
    click.echo("\n95% intervals: Wilson for false injections, bootstrap (paired) for the rest.")


def _hit_json(hit: "Hit") -> dict[str, object]:
    cosine = None if hit.cosine is None else round(hit.cosine, 4)
    memory = hit.memory
    return {"id": memory.id, "text": memory.text, "score": round(hit.score, 4), "cosine": cosine}


COMMANDS = (search, evaluate)
