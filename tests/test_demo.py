import re


def test_the_demo_recalls_compacts_and_saves(cli, home):
    shown = cli("demo").stdout

    assert "simulated" in shown
    assert re.search(r"The reply:\s+From Killick memory:\s+> .*integer cents", shown)
    assert "don't touch the migrations folder" in shown
    assert "dead-topic turns suppressed" in shown
    assert "kettle" not in shown
    assert "Saved about $" in shown
    assert not home.exists()
