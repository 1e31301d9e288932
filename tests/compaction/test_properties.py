"""What holds for any history and any budget."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from compaction.analysis.outputs import OutputKind, clean, passages
from killick_core.model.conversation import Opaque, Role, Text, ToolCall, ToolResult, Voice
from killick_core.model.plan import Kept, reference
from killick_core.model.view import arrange
from tests.compaction.script import Session, code, edit, message, noise, read
from tests.support.apis import Tool

FILES = st.sampled_from(["a_mod", "b_mod", "c_mod"])
TOOLS = st.one_of(
    st.builds(noise, st.integers(0, 9), st.sampled_from([0, 5, 200])),
    FILES.map(lambda name: read(f"{name}.py", code(name, 12))),
    FILES.map(lambda name: edit(f"{name}.py", f"{name}_fee(2)", "0")),
    FILES.map(lambda n: Tool("Read", {"file_path": f"{n}.py"}, "File unchanged since last read.")),
    st.builds(Tool, st.just("mystery"), st.text(max_size=20), st.text(max_size=40)),
)
EVENTS = st.one_of(
    st.lists(TOOLS, min_size=1, max_size=3),
    st.lists(TOOLS, min_size=1, max_size=1),
    st.sampled_from(["prompt", "standing", "server tool", "interjection", "loaded tool", "idle"]),
    st.sampled_from(["background", "late result", "notice"]),
)


def play(session, event):
    at = len(session.messages)
    if isinstance(event, list):
        session.use(event)
    elif event == "idle":
        session.idle = 10_000
    elif event == "prompt":
        session.answer("Done.")
        session.ask(f"Now task {at}. Never touch folder_{at}.")
    elif event == "notice":
        session.answer("Waiting.")
        session.messages.append(message(Role.USER, Text(f"Job {at} ended.", Voice.NOTICE)))
        session.call()
    elif event in ("background", "late result"):
        started = [ToolCall(f"job-{at}", "start", {})] * (event == "background")
        answered = {result.call_id for held in session.messages for result in held.results}
        jobs = (call.id for held in session.messages for call in held.calls if call.name == "start")
        late = [ToolResult(job, noise(at).result) for job in jobs if job not in answered]
        session.answer("Looking.", *started, ToolCall("x", "look", {"at": at}))
        session.messages.append(message(Role.USER, *late, ToolResult("x", noise(at).result)))
        session.call()
    else:
        searched = [Opaque("web_search_tool_result", f"hit {at}")] * (event == "server tool")
        session.answer("Looking.", *searched, ToolCall("x", "look", {"at": at}))
        result = ToolResult("x", noise(at).result, standing=event == "loaded tool")
        typed = [Text(f"Also do {at}.", typed=f"Also do {at}.")] * (event == "interjection")
        session.messages.append(message(Role.USER, result, *typed))
        if event == "standing":
            session.messages.append(message(Role.SYSTEM, Text(f"Tools {at}", Voice.STANDING)))
        session.call()


def check_valid(session):
    conversation, shown = session.conversation, session.pieces()
    sources = [piece.source for piece in shown if piece.source]
    assert shown[0].role is Role.USER
    assert sources == sorted(set(sources))
    whole = {piece.source for piece in shown if not piece.altered}
    for use in conversation.tool_uses():
        assert (use.call_at in sources) == (use.result_at in sources)
    called = {piece.part.id for piece in shown if isinstance(piece.part, ToolCall)}
    answered = {piece.part.call_id for piece in shown if isinstance(piece.part, ToolResult)}
    assert answered == called & {r.call_id for held in session.messages for r in held.results}
    cue = next(m for m in reversed(session.messages) if m.role is Role.USER and not m.results)
    assert cue.parts[0].text in session.view()
    for at, held in enumerate(session.messages):
        places = {(at, place) for place in range(len(held.parts))}
        must = {(at, place) for place, part in enumerate(held.parts) if part.standing}
        assert must <= whole
        if at >= conversation.newest:
            assert all("unchanged" in held.parts[p].text for _, p in places - whole)
        indivisible = any(isinstance(part, Opaque) for part in held.parts)
        if indivisible or (held.signatures and not session.bound):
            assert places <= whole or places.isdisjoint(sources)
    assert session.messages[conversation.latest_prompt].typed in session.view()
    for slot in session.plan.epoch.layout if session.plan.epoch else ():
        if isinstance(slot, Kept) and session.messages[slot.message].signatures:
            assert slot.thinking is not session.bound


@settings(max_examples=40, phases=[Phase.explicit, Phase.reuse, Phase.generate])
@given(st.lists(EVENTS, min_size=8, max_size=25), st.integers(1, 5000), st.booleans())
def test_every_request_is_valid_grows_within_its_epoch_and_loses_nothing(events, budget, bound):
    session = Session(budget_tokens=budget, bound=bound, thinks=True)
    session.ask("Begin.")
    for number, event in enumerate(events):
        if number % 4 == 3 and session.plan.epoch:
            session.fold()
            check_valid(session)
        before, epoch = list(arrange(session.conversation, session.plan)), session.plan.epoch
        carried = session.carried
        play(session, event)
        check_valid(session)
        if session.plan.epoch is epoch:
            assert list(arrange(session.conversation, session.plan))[: len(before)] == before
        plan = session.plan
        if event != "idle":
            session.call(carried=carried if session.plan.epoch is epoch else 0)
            assert session.plan == plan, "a retry changes nothing"
    everything = "\n".join((session.view(), *session.reachable()))
    parts = (part for held in session.messages for part in held.parts)
    assert all(part.original in everything for part in parts if "unchanged" not in part.text)
    assert all(reference(text) == ref for ref, text in session.archive.items())


def test_the_archive_grows_with_the_history_and_not_with_the_number_of_epochs():
    session = Session(budget_tokens=1000)
    session.busy(130, lines=40)
    history = sum(len(part.text) for held in session.messages for part in held.parts)
    assert len(session.epochs) > 20
    assert sum(map(len, session.archive.values())) < 1.6 * history
    assert noise(0, 40).result in session.reachable()


PIECES = ["\n", "\n\n", "  1\t", "2→", "@@ -1 +1 @@", "diff --git a b\n", "a.py:1:", "[", "]", "{"]


@given(st.lists(st.sampled_from([*PIECES, '{"output":"\\ud800"}', "x" * 500, "٣: "])))
def test_any_output_splits_into_passages_that_can_be_sent(pieces):
    for kind in OutputKind:
        for passage in passages(kind, clean("".join(pieces)).text):
            assert len(passage.text.encode()) < 10_000
