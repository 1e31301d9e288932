"""What a person's review does to a memory."""

from memory.knowledge.trust import TrustRecord
from memory.learn.learning import accept
from memory.store.memories import MemoryStore
from memory.store.records import Memory


def apply_review(
    store: MemoryStore, record: TrustRecord, memory: Memory, successor: Memory | None = None
) -> None:
    """A dispute is only recorded."""
    if record.action == "approve":
        accept(store, memory)
    elif record.action == "verify":
        store.update(memory, verified_at=record.at)
    elif record.action in ("supersede", "restore"):
        store.supersede(memory, successor)
