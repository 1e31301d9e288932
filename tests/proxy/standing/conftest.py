from itertools import count

import pytest

from tests.proxy.standing.outfit import Outfitted


@pytest.fixture
def session(proxy, project_dir):
    """Makes an agent in a new session."""
    numbers = count()

    def session(api="messages", **options):
        proxy.settle()
        return Outfitted(
            proxy, api, **{"cwd": project_dir, "session": f"s{next(numbers)}"} | options
        )

    return session


@pytest.fixture
def habit(session, proxy, monkeypatch):
    """Earlier sessions, of which the first lists bugs. To be quick, two stand in for the ten."""

    def habit(api="messages", sessions=2, *, idle_after=2, **options):
        if idle_after:
            monkeypatch.setattr("receipts.standing_records.IDLE_SESSIONS", idle_after)
        for number in range(sessions):
            agent = session(api, **options)
            agent.say(f"Do chore {number}.", *[agent.call("list_bugs")] * (number == 0))
        proxy.settle()

    return habit
