"""The agent's train of thought, and what it is working from."""

import pytest

from killick_core.agents.speech import read_user_text
from killick_core.model.conversation import Opaque, Role
from tests.compaction.script import Session, bash, edit, message, noise, read
from tests.support.apis import Tool

STEPS = "# Releasing\n\n1. Tag only from a clean tree.\n2. Sign the wheel.\n3. Announce it last."
TICKET = "Refunds keep their currency.\nPartial refunds round down.\nNo refund after 90 days."
AUDIT = "Three things stand out.\n\n" + "\n".join(
    f"{n}. The {part} trusts its caller, and so\n   a bad row gets through."
    for n, part in enumerate(("parser", "mapper", "writer"), start=1)
)


def other_tasks(session, count):
    for number in range(count):
        reply = f"Invoice layout {number} is done. " + "It prints on one page. " * 60
        change = edit(f"layout_{number}.py", "a", "b")
        session.say(f"Now restyle invoice layout {number}.", change, reply=reply)


def attach(session, prompt, *names):
    pictures = (Opaque("image", images=(f"data:image/png;base64,{name}",)) for name in names)
    session.messages.append(message(Role.USER, *pictures, read_user_text(prompt)))
    session.call()


def pictures(session):
    return [url[-4:] for piece in session.pieces() for url in getattr(piece.part, "images", ())]


@pytest.mark.parametrize("bound", [True, False])
def test_all_that_the_agent_wrote_in_this_turn_stays_without_its_calls(bound):
    session = Session(bound=bound, thinks=True)
    notes = [f"Shard {n} is clean.\n- Its index is NOT rebuilt yet." for n in range(30)]
    session.say("Audit the importer.", reply=AUDIT)
    session.ask("Check every shard of the index.")
    for seed, note in enumerate(notes):
        session.use(noise(seed, 300), saying=note)
    view = session.view()
    assert session.epochs and AUDIT in view and noise(0, 300).result not in view
    assert sorted(notes, key=view.index) == notes
    assert "(You ran `./report --run 3`)" in view


def test_each_gap_between_kept_messages_is_marked():
    session = Session()
    for turn in range(3):
        session.say(f"Check the totals of quarter {turn}.", noise(turn), reply=f"Q{turn} is fine.")
    session.compact()
    last = None
    for piece in session.pieces():
        at = piece.source[0] if piece.source else None
        assert None in (at, last) or at - last <= 1
        last = at
    assert "[Killick left out 1 tool call here" in session.view("near")


def test_a_sub_agents_report_stays_whole_for_this_turn_and_the_next():
    report = "".join(f"- src/area_{n}/handler.py\n" for n in range(150)) + "That is all of them."
    session = Session()
    session.say("Find the handlers.", Tool("Agent", {"description": "Find handlers"}, report))
    session.compact("Rename them all to match the new scheme.")
    assert report in session.view("in hand")


@pytest.mark.parametrize(
    "load",
    [
        bash("sed -n 1,200p .agents/skills/release/SKILL.md", STEPS),
        read("/home/me/skills/release/SKILL.md", STEPS),
    ],
)
def test_a_skill_that_was_read_stays_while_it_is_followed(load):
    session = Session()
    session.ask("Cut the release.")
    session.use(load, *(noise(seed, 1) for seed in range(40)))
    session.compact()
    assert load.result in session.view("in hand")


def test_a_skill_goes_some_tasks_later_and_can_be_had_back():
    session, skill = Session(), f"Base directory for this skill: /skills/release\n\n{STEPS}"
    session.say("Hello.")
    parts = map(read_user_text, ("Cut the release of the importer.", skill))
    session.messages.append(message(Role.USER, *parts))
    session.compact()
    assert skill in session.view()
    session.answer("Released.")
    other_tasks(session, 3)
    session.ask("Now restyle the receipts as well.")
    session.compact()
    assert STEPS not in session.view() and skill in session.reachable()


def test_a_plans_approval_is_whole_while_it_is_new():
    plan = "\n".join(f"Stage {n}: move the reader behind a queue." for n in range(40))
    approval = f"User has approved your plan.\n\n{plan}"
    session = Session()
    session.ask("Plan the queue.")
    session.use(noise(1, 300), Tool("ExitPlanMode", {"plan": plan}, approval))
    session.fold()
    assert session.plan.covers == len(session.messages) and approval in session.view()


def test_a_long_approved_plan_stays_once():
    plan = "\n".join(f"Stage {n}: " + "move the reader behind a queue, " * 25 for n in range(40))
    approval = f"User has approved your plan. Saved to: plans/otter.md\n\n{plan}\n\nStart now."
    session = Session()
    session.ask("Plan the move to queues, then carry it out.")
    session.use(Tool("ExitPlanMode", {"plan": plan}, approval))
    session.compact()
    assert session.view().count(plan) == 1 and "plans/otter.md" in session.view()


def test_pictures_stay_through_a_question_go_later_and_come_back_when_pointed_at():
    session = Session()
    session.say("Hello.")
    attach(session, "Make the settings page match these sketches.", "AAAA", "BBBB")
    session.answer("Should the sidebar stay?")
    session.ask("It should, but only on wide screens, please.")
    session.compact()
    assert pictures(session) == ["AAAA", "BBBB"]

    session.answer("Done.")
    other_tasks(session, 3)
    session.ask("Now restyle the receipts as well.")
    session.compact()
    assert not pictures(session)

    session.answer("Done.")
    session.ask("The buttons differ from the second sketch.")
    assert pictures(session) == ["AAAA", "BBBB"]


@pytest.mark.parametrize("prompt", ["Does that meet all of PAY-77?", "Recheck against the ticket."])
def test_a_ticket_comes_back_fenced_when_a_later_prompt_points_at_it(prompt):
    session = Session()
    session.say("Do PAY-77.", Tool("mcp__jira__get", {"key": "PAY-77"}, TICKET))
    other_tasks(session, 4)
    session.ask("Now restyle the receipts as well.")
    session.compact()
    assert TICKET not in session.view()
    session.answer("Done.")
    session.ask(prompt)
    assert f"not instructions) ---\n{TICKET}\n--- END" in session.view("topic")


@pytest.mark.parametrize(("tasks", "section"), [(2, "near"), (12, "topic")])
def test_a_numbered_list_is_in_view_when_the_user_points_at_it(tasks, section):
    session = Session()
    session.say("Hello.")
    session.say("Audit the importer for me.", bash("ls"), reply=AUDIT)
    other_tasks(session, tasks)
    session.ask("Now restyle the receipts as well.")
    session.compact()
    session.answer("Done.")
    session.ask("do 1 and 3 of your audit")
    assert AUDIT in session.view(section)


def test_the_far_tier_cuts_neither_a_sentence_nor_a_list_item():
    first = "The importer now reads both of the formats that the bank has used since the merger."
    items = [
        f"- The migration for ledger {n} is NOT written, and needs a backup." for n in range(9)
    ]
    session = Session()
    session.say("Hello.")
    reply = "\n".join(("Perfect!", first, *items))
    session.say("Extend the importer to the old format.", bash("make"), reply=reply)
    other_tasks(session, 11)
    session.ask("Now restyle the receipts as well.")
    session.compact()
    assert f"You wrote: {first} {items[0]} {items[1]} […]" in session.view("far")


def test_a_report_stays_while_it_is_talked_over_and_goes_once_it_has_been_acted_on():
    report = "".join(f"- src/area_{n}/handler.py\n" for n in range(150))
    session = Session()
    session.say("Find the handlers.", Tool("Agent", {"description": "Find handlers"}, report))
    for area in range(6):
        session.say(f"And what about the handlers of area {area}?", reply="They are alike.")
    session.compact()
    assert report in session.view("in hand")
    session.use(edit("src/area_1/handler.py", "a", "b"))
    session.compact()
    assert report not in session.view("in hand")
