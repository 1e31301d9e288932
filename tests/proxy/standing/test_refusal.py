"""Edits of `tools` and `system` are taken back like any other."""

from tests.proxy.standing.outfit import shortened


def test_refused_short_forms_stop_in_that_conversation(habit, session, proxy, provider, cli):
    habit()
    agent, sent = session(), len(provider.seen)
    provider.will_respond(400, text="E1042")

    agent.say("Begin.")
    proxy.restart()
    proxy.configure(compaction={"budget_tokens": 500})
    agent.work(3)

    refused, *later = provider.seen[sent:]
    assert shortened(refused) and not any(map(shortened, later))
    assert "shortened tools" in cli("receipt", "--json").stdout
