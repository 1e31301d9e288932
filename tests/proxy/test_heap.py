import gc
from types import SimpleNamespace

import pytest

from proxy import heap
from proxy.dialects.document import Document


@pytest.fixture
def garbage():
    """What only a collection could free, of all that is made from now on."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    yield gc.garbage
    gc.set_debug(0)
    gc.garbage.clear()


def test_a_request_is_freed_without_a_garbage_collection(agent, garbage):
    session = agent()
    for prompt in ("One.", "Two.", "Three."):
        session.say(prompt)
    gc.collect()

    assert not [each for each in garbage if isinstance(each, Document)]


@pytest.mark.parametrize(
    ("idle", "ticks"), [(heap.LULL_SECONDS, 1), (0, heap.MOST_TICKS_WAITED + 1)]
)
async def test_garbage_is_collected_in_a_lull_or_after_a_long_wait(idle, ticks, monkeypatch):
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    def collect():
        raise StopAsyncIteration

    monkeypatch.setattr(heap, "DUE", 0)
    monkeypatch.setattr(heap, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(gc, "collect", collect)

    with pytest.raises(StopAsyncIteration):
        await heap.keep_tidy(lambda: idle)

    assert len(slept) == ticks
