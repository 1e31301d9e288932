"""Each database's SQL stays in that store's own modules."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGES = ("killick", "killick_core", "certs", "compaction", "memory", "proxy", "receipts")
STORES = re.compile(
    r"killick_core/local/(database|earlier_projects)\.py"
    r"|(proxy|memory)/store/.*"
    r"|receipts/(ledger|reading|standing_records)\.py"
    r"|memory/capture/(store|schema|search|refusals)\.py"
    r"|memory/knowledge/(store|documents|links|questions|trust)\.py"
    r"|memory/brief/store\.py"
    r"|memory/capture/readers/.*"  # these read other programs' databases
)
SQL = re.compile(r"\b(SELECT|UPDATE|WHERE|INTO|DELETE FROM|ORDER BY|VACUUM|[A-Z]+ TABLE)\b")


def test_no_sql_outside_a_store():
    sources = (path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
    with_sql = [p.relative_to(ROOT).as_posix() for p in sources if SQL.search(p.read_text("utf-8"))]
    assert "memory/store/memories.py" in with_sql
    assert [name for name in with_sql if not STORES.fullmatch(name)] == []
