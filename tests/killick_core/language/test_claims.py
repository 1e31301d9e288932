import pytest

from killick_core.language.claims import restates, supersedes


def fate(older, newer):
    merges, replaces = restates(newer, older, 0.5), supersedes(newer, older)
    assert not (merges and replaces)
    return "merged" if merges else "superseded" if replaces else "both"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        # Another remark on one subject.
        ("We decided the database is Postgres.", "Our database is huge."),
        ("CI runs on GitHub Actions", "Our CI runs on every push."),
        ("the staging database is Postgres", "the staging database is read-only"),
        ("the main branch is protected", "the main branch is deployed automatically"),
        ("the API is written in Go", "the API is now public"),
        ("The limit is 100 requests.", "The limit is 5 uploads."),
        ("Use Redis for caching.", "Actually, use ETags for caching."),
        # Another subject.
        ("the user service uses Postgres", "the project service uses MySQL"),
        ("the live database is Postgres", "the scratch database is SQLite"),
        ("issue 123 is blocked by legal", "issue 456 is now blocked by legal"),
        ("plan A costs 10 dollars", "plan costs 10 dollars"),
        ("We use Postgres.", "Use SQLite instead of Postgres for the test suite."),
        ("Never use SQLite in production.", "We switched to SQLite."),
        # Room for both values.
        ("We support Python 3.11.", "We now support Python 3.13."),
        ("the app supports English", "the app supports German"),
        ("Always use docs/style.md", "Always use scripts/test.sh"),
        ("We use Redis.", "We use Kafka."),
        # Another action, object or direction.
        ("Don't change the tests.", "Always run the tests."),
        ("Never disable the linter.", "Always run the linter."),
        ("Always add comment headers.", "Stop adding comments."),
        ("Never update the lockfile.", "Always use the lockfile."),
        ("Always branch from develop.", "Never branch from main."),
        ("Always read from the replica.", "Never read from the primary."),
        ("Always merge main into feature branches.", "Never merge feature branches into main."),
        ("Always use === in JavaScript.", "Never use == in JavaScript."),
        ("Always use git branch -d.", "Never use git branch -D."),
        ("Retry if the job is idempotent.", "Retry if the job is not idempotent."),
        # One small word or sign apart.
        ("Run migrations before deploying", "Run migrations after deploying"),
        ("Scale up at night", "Scale down at night"),
        ("Never push to main without a review", "Never push to main"),
        ("prices must be > 0", "prices must be >= 0"),
        ("the backup runs before the import", "the import runs before the backup"),
        ("Always deploy to staging first.", "Today only: never deploy to staging first."),
    ],
)
def test_both_stand_in_either_order(one, other):
    assert fate(one, other) == fate(other, one) == "both"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Always allow admins to delete users.", "Always forbid admins to delete users."),
        ("Never disable the linter.", "Always disable the linter."),
        ("Run migrations before deploying", "Actually, run migrations after deploying"),
        ("Always branch from develop.", "Branch from main instead of develop."),
        ("CI runs on GitHub Actions", "CI now runs on Buildkite"),
        ("The timeout is 30 seconds.", "The timeout is 5 minutes."),
        ("The database is Postgres.", "We're going with MySQL for the database."),
        ("We use Foo for mail.", "We moved from Foo to Bar."),
        ("We decided to use Foo for mail.", "Actually, let's use Bar instead of Foo."),
        ("Use Foo for tests.", "Don't use Foo anymore, use Bar."),
        ("Always add docstrings to new functions.", "stop adding docstrings"),
        ("Always squash commits before merging.", "dont squash commits anymore"),
        ("Use tabs for indentation.", "use spaces for indentation from now on"),
        ("PRs must target develop.", "From now on PRs must target main."),
        ("Keep lines under 100 characters.", "Keep lines under 120 characters."),
        ("Our node version is 20.", "we're on node 22 now"),
        ("The base url is https://a.test", "the base url changed to https://b.test"),
        ("We use npm.", "it's yarn not npm"),
    ],
)
def test_a_denial_a_named_value_or_one_of_the_same_type_supersedes(older, newer):
    assert fate(older, newer) == "superseded"


@pytest.mark.parametrize(
    ("older", "newer", "expected"),
    [
        ("Never push to main.", "From now on, don't push to main!", "merged"),
        ("We chose PostgreSQL for billing.", "Billing uses Postgres.", "merged"),
        ("Use uv because it is fast.", "Always use uv.", "merged"),
        ("Always use uv.", "Use uv because pip breaks the cache.", "both"),
        ("Always use uv.", "Use uv instead of pip.", "both"),
    ],
)
def test_only_what_adds_nothing_is_merged(older, newer, expected):
    assert fate(older, newer) == expected
