"""What a person is shown of a compacted request holds no secret."""

from tests.support.agent import source
from tests.support.apis import Tool

SECRET = "zq8rtn4wlp2xab12"


def test_a_value_stays_hidden_when_its_label_is_left_out(agent, proxy, cli):
    proxy.configure(compaction={"budget_tokens": 1500})
    manifest = f"{source('head')}\n- name: DB_PASSWORD\n  value: {SECRET}\n{source('foot')}"
    talk = agent()
    show = Tool("Bash", {"command": "kubectl get deploy -o yaml"}, manifest)
    talk.say("Why does it not connect?", show, reply=f"It tries {SECRET}, which has expired.")
    talk.work(4)
    proxy.settle()
    sent = proxy.provider.last.text
    assert SECRET in sent and "DB_PASSWORD" not in sent

    shown = cli("inspect", "--json").stdout
    assert "It tries [REDACTED], which has expired." in shown and SECRET not in shown
