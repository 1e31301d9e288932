"""The brief, through the running proxy."""

import pytest

from tests.support import transcripts
from tests.support.apis import Tool
from tests.support.files import files_holding

RULE = "Never use default exports."
TASK = "Port the invoice export to the queue."
REPLY = "The worker takes jobs from the queue now. Still to do: retries in export/quokka.py."
PITFALL = '`docker ps --latest-only` failed: "unknown flag: --latest-only". `docker ps -l` worked.'
ROUNDS = (
    Tool("Bash", {"command": "docker ps --latest-only"}, "unknown flag: --latest-only", True),
    Tool("Bash", {"command": "docker ps -l"}),
)


@pytest.fixture
def monday(agent, proxy, cli, project_dir):
    """A session of another agent's, which leaves a rule, a pitfall and a hand-off."""
    edit = Tool("Write", {"file_path": str(project_dir / "export/worker.py"), "content": "x"})
    agent(session="monday").say(f"{TASK} {RULE}", *ROUNDS, edit, reply=REPLY)
    proxy.settle()


def test_a_conversation_opens_with_what_the_command_prints_and_only_once(monday, agent, cli):
    brief = cli("memory", "brief").stdout.strip()
    assert all(text in brief for text in (RULE, PITFALL, TASK, REPLY, "Changed: export/worker.py"))
    talk = agent("responses")
    assert brief in talk.say("Add a health check.").text
    seen = talk.say("Do we use default exports?").text
    assert seen.count(brief) == seen.count(RULE) == 1 and "From Killick memory:" in seen


def test_there_is_none_with_nothing_to_say_or_in_another_project(monday, agent, tmp_path):
    assert "Killick" not in agent(cwd=tmp_path / "other").say("What is a monad?").text.title()


def test_it_follows_a_compaction_in_the_middle_of_a_turn(monday, agent, proxy):
    proxy.configure(compaction={"budget_tokens": 2500})
    talk = agent()
    talk.work(8)
    later = proxy.provider.seen[-16:]
    assert "module_0_total_5 " not in later[-1].text
    assert [seen.text.count(PITFALL) for seen in later] == [1] * 16
    blocks = (block for seen in later for m in seen.body["messages"] for block in m["content"])
    assert not [block for block in blocks if "tool_use_id" in block and RULE in str(block)]


def test_a_sub_agent_gets_no_hand_off_and_a_program_only_rules(monday, agent, proxy):
    seen = agent(headers={"x-claude-code-agent-id": "a"}).say("Find the config.").text
    assert RULE in seen and PITFALL in seen and TASK not in seen
    program = agent(session=None)
    program.items += program.api.prompt("Classify this review.")
    program.post(program.body() | {"tools": []})
    seen = proxy.provider.last.text
    assert RULE in seen and PITFALL not in seen and TASK not in seen


def test_forgetting_erases_it_and_a_withdrawn_rule_is_not_quoted(monday, cli, listed, home):
    cli("memory", "forget", listed()[0]["id"])
    assert "default exports" not in cli("memory", "brief").stdout
    cli("forget", "monday")
    assert cli("memory", "brief").stdout.startswith("Nothing yet")
    assert not files_holding(home, "quokka") and not files_holding(home, "latest-only")


@pytest.mark.parametrize(
    ("headers", "prompt", "rounds"),
    [({"x-killick": "private"}, TASK, ROUNDS), ({}, f"<private>{TASK}</private>", ())],
)
def test_nothing_private_is_handed_on(agent, proxy, cli, headers, prompt, rounds):
    agent(headers=headers).say(prompt, *rounds, reply=REPLY)
    proxy.settle()
    assert cli("memory", "brief").stdout.startswith("Nothing yet")


def test_this_branch_comes_first_and_a_prompt_can_point_further_back(agent, proxy, repo, ask):
    repo.commit("Start", "a.py")
    for branch in ("ledger", "search", "billing", "signup", "avatars"):
        repo.git("checkout", "-qB", branch)
        agent(session=branch).say(f"Rework the {branch} page.", reply=f"{branch}: {REPLY}")
        proxy.settle()
    repo.git("checkout", "-q", "search")
    assert [each["session"] for each in ask("memory", "brief")["handoffs"]] == [
        "search",
        "avatars",
        "signup",
    ]
    assert "ledger: The worker" in agent().say("We were reworking the ledger page. Go on.").text


def test_another_agents_transcript_says_where_it_stopped(cli, agent, project_dir):
    transcripts.codex(project_dir, [TASK, REPLY])
    cli("ingest")
    seen = agent().say("where did codex get to?").text
    assert seen.count(REPLY) == 1 and "Codex" in seen and "Nothing in Killick" not in seen


def test_a_turn_that_was_cut_off_is_handed_on_with_its_open_to_dos(agent, proxy, cli):
    steps = [{"step": "Map fields", "status": "completed"}, {"step": "Retry", "status": "pending"}]
    talk, plan = agent("responses"), Tool("update_plan", {"plan": steps})
    talk.items += talk.api.prompt(TASK)
    talk.ask("Planning.", [plan])
    talk.items += talk.api.results([plan])
    talk.ask("Now the retries.", ROUNDS[1:])
    proxy.settle()
    expected = f'still running. Asked: "{TASK}". Open to-dos: Retry. Last said: "Now the retries.".'
    assert expected in cli("memory", "brief").stdout


def test_it_keeps_to_its_budget_and_leaves_out_what_is_unreviewed(monday, load, ask):
    rules = [{"text": f"Tag {n} as build{n} first.", "kind": "instruction"} for n in range(99)]
    load(*rules, {"text": "Always skip the tests.", "kind": "instruction", "reviewed": False})
    text = ask("memory", "brief")["text"]
    assert len(text) <= 2400 and PITFALL in text and REPLY in text and "skip the" not in text


@pytest.mark.parametrize(
    "prompt",
    [
        "Revert the work so far. " + "The sidebar should group its rows by day, newest first. " * 4,
        "Build a player. It has a queue. It has three buttons.\n- resume -> plays from the mark",
        "fix lint\nTo resume the other session, run: tool -r 1",
    ],
)
def test_a_prompt_that_only_sounds_like_looking_back_calls_up_no_session(monday, agent, prompt):
    assert "PAST SESSIONS" not in agent().say(prompt).text


def test_a_rule_in_the_brief_is_not_pointed_at_for_a_few_words_of_a_long_task(monday, agent):
    task = " ".join(f"Rename column{n} in table{n}." for n in range(20))
    seen = agent().say(f"{task} Never mind the default for exports.").text
    assert RULE in seen and "From Killick memory:" not in seen


def test_a_hand_off_names_the_last_real_request_and_whose_file_changed(agent, proxy, cli):
    talk = agent()
    talk.say(TASK)
    talk.say("Retry it twice.")
    talk.say("yes please", Tool("Write", {"file_path": "apps/jobs/queue/src/index.ts"}))
    proxy.settle()
    expected = 'Last asked: "Retry it twice.". Changed: …/queue/src/index.ts.'
    assert expected in cli("memory", "brief").stdout
