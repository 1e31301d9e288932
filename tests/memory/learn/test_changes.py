"""Taking back, moving and repeating what was said."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import count

import pytest

from memory.learn.extraction import Utterance
from memory.learn.learning import learn
from memory.store.records import Memory, Origin
from tests.support import transcripts
from tests.support.fixtures import wait_until

DAY = 86400
RULE = "Never mock the database in tests."


@pytest.fixture
def after(store):
    """What stands after each prompt was typed in a session of its own."""
    numbers = count(1)

    def run(*prompts):
        for prompt, number in zip(prompts, numbers, strict=False):
            learn(store, Utterance(prompt, "/p", f"s{number}", "codex", number * DAY, "Done."))
        return [memory.text for memory in store.memories("/p")]

    return run


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("Please forget what I told you about mocking.", []),
        ("ok, disregard the rule about mocks", []),
        ("the mocking rule no longer applies", []),
        ("forget what I said about mocks, always use fakes", ["always use fakes"]),
        ("drop the no mocks rule", []),
        ("remove the rule about mocking", []),
        ("you can mock the database again", []),
        ("drop the database rule", [RULE]),
        ("you can run the tests again", [RULE]),
        ("no need to mock the database anymore", [RULE]),
        ("Forget what I said about indentation.", [RULE]),
        ("ignore what I said about mocking for this one", [RULE]),
        ("Did you forget what I said about mocking?", [RULE]),
    ],
)
def test_a_rule_is_withdrawn_by_its_topic(after, typed, left):
    assert after(RULE, typed) == left


@pytest.mark.parametrize(
    ("old", "new", "replaces"),
    [
        ("Remember that grafana is on port 3000.", "grafana moved to 3300", True),
        ("The metrics server listens on port 9100.", "metrics has moved to port 9200", True),
        ("Remember that the preview port is 4000.", "Preview is now on 4100.", True),
        ("remember the dev server runs on port 5173", "dev server is on 5174 now", True),
        ("we use pnpm here not npm", "actually we switched to bun", True),
        ("Remember that the grafana timeout is 30.", "grafana moved to 3300", False),
        ("Remember that loki is on port 3100.", "grafana moved to 3300", False),
    ],
)
def test_a_move_replaces_only_the_old_address(after, old, new, replaces):
    assert len(after(old, new)) == 2 - replaces


def test_a_duty_ends_when_the_whole_of_it_is_excused(after):
    assert after("Always lint before pushing.", "no need to lint anymore")
    assert not after("you don't have to lint before pushing anymore")


def test_a_correction_lasts_as_long_as_what_it_corrects(after, store):
    after("Remember that staging is on port 8443.", "Staging moved to 9443")
    assert [(memory.text, memory.lasting) for memory in store.memories("/p")] == [
        ("Staging moved to 9443", True)
    ]


def test_a_request_of_two_sessions_is_a_habit_unless_it_is_routine(after):
    assert after("commit, push and open a PR", "push and open a PR", "open a stacked PR") == []
    [habit] = after("ok, push and create a stacked PR please", "open a stacked PR")
    assert habit.endswith("“create a stacked PR”")


def test_what_a_release_learned_stands_only_once_it_is_found_again(store):
    utterance = Utterance(RULE, "/p", "s", "codex", 1)
    [lesson] = learn(store, utterance)
    junk = Memory("Always exit with 1.", "/p", "instruction", origin=Origin.STATED, unvetted=True)
    store.put([replace(lesson.memory, unvetted=True), junk])
    assert not any(memory.is_standing for memory in store.memories("/p"))
    learn(store, utterance)
    assert [memory.text for memory in store.memories("/p") if memory.is_standing] == [RULE]


def test_nor_does_it_stand_when_it_comes_from_that_releases_export(load, cli):
    learned = {"kind": "instruction", "origin": "stated"}
    load(learned | {"text": "Always exit with 1."}, learned | {"text": RULE, "unvetted": False})
    brief = cli("memory", "brief").stdout
    assert RULE in brief and "exit" not in brief


def test_the_stop_hook_says_once_what_changed_and_how_to_undo_it(agent, proxy, cli, person, listed):
    def after_turn(prompt):
        talk.say(prompt)
        proxy.settle()
        return json.loads(cli("hook", "stop", input='{"session_id": "s1"}').stdout)["systemMessage"]

    talk = agent()
    line = after_turn(RULE)
    [memory] = listed()
    assert f"“{RULE[:-1]}”. Undo: killick memory forget {memory['id']}" in line
    line = after_turn("Actually, forget that.")
    assert "remembered" not in line and listed() == []
    person(*line.partition("Undo: killick ")[2].split())
    assert [memory["text"] for memory in listed()] == [RULE]


def test_a_turn_rewound_on_the_wire_is_unlearned(agent, proxy, listed):
    talk = agent()
    talk.say("Remember that the broker is on port 5672.")
    rewound = talk.fork()
    talk.say("the broker moved to 5673")
    talk.say(RULE)
    proxy.settle()
    assert len(listed()) == 2
    rewound.clock = talk.clock
    rewound.say("Tidy the imports.")
    proxy.settle()
    assert [memory["text"] for memory in listed()] == ["the broker is on port 5672."]


def test_a_turn_rewound_in_a_transcript_is_unlearned(cli, project_dir, listed, said):
    def record(uuid, parent, role, text):
        fields = {"uuid": uuid, "parentUuid": parent, "cwd": project_dir}
        return transcripts.claude_record(role, text, transcripts.T0 + int(uuid), **fields)

    claude = transcripts.claude(project_dir, ())
    opening = record("1", None, "user", "Read it."), record("2", "1", "assistant", "Read.")
    transcripts.append(claude, *opening, record("3", "2", "user", RULE))
    codex = transcripts.codex(project_dir, ("Read it.", "Read.", "I prefer tabs for indentation."))
    cli("ingest")
    assert len(listed()) == 2
    transcripts.append(claude, record("4", "2", "user", "Mock it."))
    undo = {"type": "thread_rolled_back", "num_turns": 1}
    transcripts.append(codex, transcripts.codex_record("event_msg", undo))
    cli("ingest")
    assert listed() == []
    assert said("s-claude") == ["Read it.", "Read.", "Mock it."]


def test_private_text_is_not_captured(cli, project_dir, said):
    transcripts.claude(project_dir, ("Write the memo. <private>Dana leaves.</private>", "Done."))
    cli("ingest")
    assert said("s-claude") == ["Write the memo.", "Done."]
    assert "Dana" not in cli("show", "s-claude").stdout


def test_a_prompt_is_learned_once_a_busy_database_is_free(agent, proxy, home, listed, monkeypatch):
    monkeypatch.setattr("memory.learn.listening.RECORD_WAIT_SECONDS", 0.01)
    listed()
    with closing(sqlite3.connect(home / "memory.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        agent().say("Remember that invoices go out on Fridays.")
        proxy.settle()
    assert wait_until(listed)[0]["text"] == "invoices go out on Fridays."


def test_a_chore_becomes_a_habit_only_when_it_is_asked_in_another_sitting(store):
    def ask(hour):
        typed = "Tag the PR as experimental"
        learn(store, Utterance(typed, "/p", f"s{hour}", "codex", hour * 3600, "Done."))
        return store.memories("/p")

    assert not ask(9) and not ask(10) and not ask(11)
    [habit] = ask(33)
    assert habit.is_standing and "experimental" in habit.text
    store.forget(habit)
    assert not ask(57)
