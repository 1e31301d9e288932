import pytest

from killick_core.language.sentences import sentences
from memory.learn.extraction import Utterance, extract


def learned(typed):
    return [memory.text for memory in extract(Utterance(typed, "/p", "s", "codex", 0))]


@pytest.mark.parametrize(
    "typed",
    [
        "Tell me why we chose Mongo for orders.",
        "Remind me why we chose Mongo for orders.",
        "Check whether we decided on MySQL for orders.",
        "Find the ADR where we decided on Mongo for orders.",
        "Confirm we agreed on Kafka for events.",
        "Have we decided on Kafka for events",
        "Verify the staging port is 9000.",
        "Test that the server listens on port 8000.",
        "During this demo, never show the admin page.",
        "I don't think we decided on Kafka for events.",
        "I can't remember why we chose Mongo.",
        "Sam claims we settled on Kafka for events.",
        "Today only: never deploy to staging first.",
        "Never run the migrations tonight.",
        "Never deploy to staging first. Just for today.",
        "Our rules for this week:\n- never merge to main",
        "Don't remember this: we decided to drop the Acme contract.",
        "I prefer tabs for indentation. Do not save this.",
        "Off the record, we decided to drop the Acme contract.",
    ],
)
def test_a_request_a_doubt_a_short_lived_rule_or_a_confidence_is_not_learned(typed):
    assert learned(typed) == []


@pytest.mark.parametrize(
    "typed",
    [
        "Today we decided on Kafka for events.",
        "From today on, never deploy on Fridays.",
        "After a long meeting we chose Mongo for orders.",
        "When writing tests I prefer real databases.",
        "I asked around and we settled on Kafka for events.",
        "Always check whether the lockfile changed.",
        "Search runs on port 7700.",
        "Never store that token in git.",
    ],
)
def test_their_lasting_lookalikes_are(typed):
    assert learned(typed) == [typed]


@pytest.mark.parametrize(
    "note",
    [
        "Dr. Smith owns billing.",
        "J. Smith owns billing.",
        "the limit is approx. 500 requests per second.",
        "Acme Inc. is our biggest customer.",
        "U.S. customers pay sales tax.",
        "the U.S. East region is the primary.",
        'the error reads "Something went wrong. Try again."',
        "uploads are max. 5 MB.",
        "the deploy command is:\nmake deploy ENV=prod",
        "the steps are:\n1. tag the commit\n2. never skip the changelog",
        "a release means to " + ", then ".join(f"run job{n} and wait" for n in range(20)) + ".",
    ],
)
def test_a_note_is_kept_whole(note):
    assert learned(f"Remember that {note}\n\nNow fix the build.") == [note]


def test_a_hash_is_no_part_of_the_memory():
    assert learned("# Never call the live API from tests") == ["Never call the live API from tests"]


def test_a_note_takes_the_block_that_it_introduces():
    typed = "Remember that to deploy you run:\n\n```sh\ncd infra\nmake deploy\n```\nThanks."
    assert learned(typed) == ["to deploy you run:\n\ncd infra\nmake deploy"]
    assert learned("Remember this:\nthe VPN drops at midnight") == ["the VPN drops at midnight"]


@pytest.mark.parametrize(
    "first", ["We bill Acme Inc.", "We host in the U.S.", "I said no.", "It is written in C."]
)
def test_an_abbreviation_can_still_end_a_sentence(first):
    assert sentences(f"{first} Never push to main.") == [first, "Never push to main."]


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        ("{}\nNow add the importer.", "@db/schema.sql is generated, never edit it by hand."),
        ("Rules:\n- {}\n- keep it short.", "never add new dependencies;"),
        ("{}\nAdd a test for the importer.", "# Never call the production API from tests"),
        ("{}\nContinue.", "# always use pnpm"),
        ("- {}", "return errors, never panic;"),
        ("{}\n- no mocks", "Always follow these rules (all of them, at all times):"),
    ],
)
def test_typed_rules_are_not_taken_for_code(typed, rule):
    assert rule in sentences(typed.format(rule))


@pytest.mark.parametrize(
    "code",
    [
        "@app.route('/never')",
        "@param name must never be null",
        "@@ -1,3 +1,4 @@ never do this",
        "- return always_retry;",
        "- retries = never(3);",
        "public static final int NEVER;",
        "SELECT id FROM never_paid;",
        "for row in always(rows):",
        "if not always(rows):",
        "# always flush the buffer first\nbuffer.flush()",
        "#!/bin/sh\n# never run this as root",
        "```\n# Never call this function directly\n```",
    ],
)
def test_code_still_is(code):
    assert not [said for said in sentences(code) if "never" in said.lower() or "always" in said]


@pytest.mark.parametrize(
    "typed",
    [
        "Write the memo.\n<private>We decided to sell the Lisbon warehouse.</private>",
        "Write the memo. <PRIVATE>\nRemember that Dana leaves in May.",
        "You are a summariser of diffs. Never mention file names. Always be brief.",
        "Classify this log. Never add commentary. Respond only with valid JSON.",
        "<instructions>\nAlways rename the branch first.\n</instructions>\nFix the build",
        "Do this:\n\n# Retry uploads\n\n## Design\nWe decided to use backoff for uploads.",
        "---\ndescription: Ship it\n---\nNever skip the changelog.",
        "I got this review from Sam:\n\nNever swallow errors in handlers.",
        "Never swallow errors in handlers. Consider returning them (lines 40-52).",
        "**Release checklist.**\n\nNever skip the changelog.",
        "I get: Props must be immutable.\n    at render (app.js:10)",
        "which means we always need a lockfile",
        "let's drop the emoji before each commit",
        "Note: the wheel was built without its data files.",
        "I told you to fix the build",
        "no errors in the logs",
        "we only need the first column",
        "forget that I prefer tabs for indentation",
    ],
)
def test_what_is_private_scripted_pasted_or_a_fragment_is_not_learned(typed):
    assert learned(typed) == []


@pytest.mark.parametrize(
    ("typed", "rule"),
    [
        ("we use uv here not poetry", "we use uv here not poetry"),
        ("no, use tabs not spaces", "use tabs not spaces"),
        ("I already told you, no wildcard imports", "no wildcard imports"),
        ("again: don't write docstrings", "don't write docstrings"),
        ("dates are always UTC in this codebase", "dates are always UTC in this codebase"),
        ("fwiw we only support node 22", "fwiw we only support node 22"),
        ("no emojis in commit messages", "no emojis in commit messages"),
        ("Remember that we never squash merges.", "we never squash merges."),
        ("<host>\nBe brief.\n</host>\nNever edit the lockfile.", "Never edit the lockfile."),
        ("<private>Dana leaves.</private> Never edit the lockfile.", "Never edit the lockfile."),
    ],
)
def test_a_short_correction_is_a_standing_rule(typed, rule):
    [memory] = extract(Utterance(typed, "/p", "s", "codex", 0))
    assert (memory.text, memory.is_standing) == (rule, True)


@pytest.mark.parametrize(
    "detail",
    [
        "Stream the file and never hold it in memory.",
        "Accept both spellings but always print the new one.",
        "Use 'hotfix' as the commit title.",
        "Keep in mind that trial accounts have no invoices.",
        "Remember to escape the commas.",
        "Don't use pandas.",
    ],
)
def test_a_detail_of_the_work_that_is_ordered_ends_with_it(detail):
    assert learned(detail)
    assert learned(f"Rewrite the exporter. {detail}") == []


@pytest.mark.parametrize(
    "rule",
    [
        "Never hold a whole file in memory.",
        "Use Postgres for the orders database.",
        "Keep commits small and always lint before pushing.",
        "Remember to run the linter before committing.",
        "Use the ticket number as the branch name in this repo.",
    ],
)
def test_a_rule_beside_an_order_still_lasts(rule):
    assert learned(f"Rewrite the exporter. {rule}") == [rule]


@pytest.mark.parametrize(
    ("typed", "is_learned"),
    [
        ("next time ask me before you delete anything", True),
        ("can you stop wrapping everything in try/except", True),
        ("i'd rather you didn't commit unless i ask", True),
        ("no, it's yarn not npm", True),
        ("Commit this. Don't add emojis.", True),
        ("no, it's monday not tuesday", False),
        ("it's userId not id", False),
        ("add a retry. it should always give up after 3 tries", False),
    ],
)
def test_corrections_as_people_type_them(typed, is_learned):
    assert bool(learned(typed)) == is_learned
