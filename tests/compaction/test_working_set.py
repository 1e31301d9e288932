import json

import pytest

from compaction.analysis.outputs import OutputKind, clean, passages
from killick_core.model.conversation import Role, ToolResult
from tests.compaction.script import Session, bash, code, edit, message, noise, read
from tests.support.apis import Tool

CART, OLD, NEW = code("cart"), "order.cart_price * 3", "order.cart_price * 333"
STUB = "Wasted call — file unchanged since your last Read. Refer to that earlier tool_result."
PATCH = (
    "*** Begin Patch\n*** Update File: cart.py\n@@\n"
    f"-    subtotal = {OLD}\n+    subtotal = {NEW}\n*** End Patch"
)


def compacted(*rounds, **options):
    session = Session(**options)
    session.ask("Mend the cart.")
    session.use(*rounds)
    session.compact()
    return session


def codex(source, output=""):
    return Tool("exec", source, json.dumps({"chunk_id": "97724a", "output": output}))


@pytest.mark.parametrize(
    "rounds",
    [
        [read("/p/cart.py", CART), edit("/p/cart.py", OLD, NEW)],
        [bash("cd /p && cat cart.py", CART), edit("cart.py", OLD, NEW)],
        [
            Tool("read_file", {"file_path": "cart.py"}, CART),
            Tool("replace", {"file_path": "cart.py", "old_string": OLD, "new_string": NEW}),
        ],
        [
            codex('text(await tools.exec_command({"cmd": "cat cart.py"}))', CART),
            codex(f"text(await tools.apply_patch({json.dumps(PATCH)}))"),
        ],
    ],
    ids=["claude", "shell", "gemini", "codex"],
)
def test_a_kept_read_shows_the_file_as_it_now_is(rounds):
    session = compacted(*rounds, budget_tokens=4000)
    [shown] = [p.part for p in session.pieces() if "def cart_step_9(order):\n" in p.part.text]
    assert isinstance(shown, ToolResult)
    assert NEW in shown.text and f"{OLD}\n" not in shown.text
    assert "not as you saw it then: Killick applied 1 later edit of yours" in shown.text
    assert rounds[0].result in session.reachable()


def test_a_file_of_an_earlier_task_fades_before_one_of_the_task_in_hand():
    session = Session()
    earlier = "Look at how the rates are worked out, and tell me what you see there."
    session.say(earlier, read("tax.py", code("tax")))
    session.ask("Now find out why the totals are wrong in the basket when it has a coupon.")
    session.use(read("cart.py", CART), *(noise(seed, 1) for seed in range(6)))
    session.compact()
    assert "def cart_step_3" in session.view("working set")
    assert "def tax_step_3" not in session.view("working set")


@pytest.mark.parametrize("budget", range(900, 1500, 50))
def test_leftover_room_is_not_filled_with_a_stray_line(budget):
    rates = "\n".join(f"rate_of_zone_{n} = base_price * {n}" for n in range(61))
    view = compacted(read("rates.py", rates), budget_tokens=budget).view("working set")
    assert view.count("rate_of_zone_") not in range(1, 5)


def test_a_failed_edit_is_not_applied():
    refused = edit("cart.py", OLD, NEW, result="The user declined.", is_error=True)
    shown = compacted(read("cart.py", CART), refused).pieces("working set")
    [text] = [piece.part.text for piece in shown if "def cart_step_3" in piece.part.text]
    assert OLD in text and NEW not in "".join(piece.part.text for piece in shown)


DIFF = (
    "diff --git a/cart.py b/cart.py\n--- a/cart.py\n+++ b/cart.py\n@@ -17,2 +17,2 @@\n"
    f" def cart_step_3(order):\n-    subtotal = {OLD}\n+    subtotal = {NEW}"
)


@pytest.mark.parametrize(
    "change",
    [
        bash("sed -i 's/3/4/' cart.py"),
        bash("git switch release"),
        bash("git checkout -b fix origin/main"),
        bash("git diff", DIFF),
    ],
    ids=["sed", "switch", "new branch", "diff"],
)
def test_a_read_says_so_when_its_file_has_changed_in_another_way(change):
    rounds = read("cart.py", CART), edit("cart.py", "cart_fee(1)", "cart_fee(11)"), change
    view = compacted(*rounds, budget_tokens=4000).view("working set")
    assert "later edit of yours. The file may also have changed" in view


@pytest.mark.parametrize(
    "idle",
    [
        bash("git checkout -b fix"),
        bash("git stash list"),
        bash("git stash", "The user doesn't want to proceed with this tool use.", is_error=True),
    ],
)
def test_a_command_that_changed_no_file_casts_no_doubt_on_a_read(idle):
    view = compacted(read("cart.py", CART), idle, budget_tokens=4000).view("working set")
    assert "cart_price * 7" in view and "changed" not in view


def test_the_echo_of_an_edit_is_neither_kept_nor_rewritten():
    echo = "The file cart.py has been updated. Here is a snippet:\n" + read("", CART).result
    write = Tool("Write", {"file_path": "cart.py", "content": CART}, echo)
    view = compacted(write, edit("cart.py", OLD, NEW), budget_tokens=4000).view()
    assert view.count("cart_price * 7") == 1


def test_the_function_that_the_request_names_stays_until_its_file_is_edited():
    session = Session()
    session.ask("Rename things, and then make cart_step_550 in cart.py round down.")
    session.use(read("cart.py", code("cart", 600)), *(edit(f"{n}.py", "a", "b") for n in range(40)))
    session.use(noise(1, 1200), noise(2, 1200))
    session.compact()
    assert "cart_price * 550" in session.view() and "cart_price * 500" not in session.view()


def test_code_is_kept_in_whole_functions_and_a_diff_only_with_its_changes():
    body = "".join(f"    step_{n}()\n\n" for n in range(12))
    functions = [f"def {name}():\n{body}" for name in ("open_cart", "close_cart")]
    kept = [passage.text.strip() for passage in passages(OutputKind.CODE, "".join(functions))]
    assert kept == [function.strip() for function in functions]
    hunk = "@@ -1,90 +1,90 @@\n" + " same\n" * 80 + "-old\n+new"
    assert all("+new" in passage.text for passage in passages(OutputKind.DIFF, hunk))


def test_a_later_read_or_write_supersedes_a_read():
    newer = code("basket")
    for later in read("a.py", newer), Tool("Write", {"file_path": "a.py", "content": newer}):
        view = compacted(read("a.py", CART), later, budget_tokens=4000).view("working set")
        assert "basket_price * 2" in view and "cart_price" not in view


def test_a_marker_says_what_is_missing_whether_it_is_current_and_how_to_get_it():
    rounds = read("cart.py", code("cart", 200)), edit("cart.py", "cart_fee(3)", "cart_fee(33333)")
    view = compacted(*rounds, budget_tokens=4000).view("working set")
    assert "parts of this result that are marked […]. It is not as you saw it then" in view
    assert "run `killick expand " in view
    with_tool = compacted(*rounds, budget_tokens=4000, tools=("mcp__killick__expand",)).view()
    assert "call mcp__killick__expand with ref " in with_tool and "`killick" not in with_tool


def test_the_arguments_of_old_calls_are_never_edited():
    writes = [Tool("Write", {"file_path": f"{n}.py", "content": code(f"m{n}")}) for n in range(5)]
    shown = compacted(*writes, budget_tokens=4000).pieces()
    kept = [piece.part.arguments for piece in shown if getattr(piece.part, "name", "") == "Write"]
    assert kept and all(arguments in [w.arguments for w in writes] for arguments in kept)


def test_globs_protect_files_and_tools():
    spec, issue = read("/p/docs/spec.md", code("spec", 60)), Tool("mcp__jira__get", {}, CART)
    globs = {"protect_files": ("docs/*.md",), "protect_tools": ("mcp__jira__*",)}
    view = compacted(spec, issue, budget_tokens=1000, **globs).view()
    assert spec.result in view and issue.result in view
    assert spec.result not in compacted(spec, issue, budget_tokens=1000).view()


def shelved():
    """A session whose read of cart.py has gone out of view."""
    others = (edit(f"/p/{seed}.py", "a", "b") for seed in range(150))
    session = compacted(read("/p/cart.py", CART), *others)
    assert "cart_price * 7" not in session.view()
    return session


def test_a_file_out_of_view_is_still_named():
    assert "p/cart.py" in shelved().view()
    listing = bash("git ls-files", "src/tax/rates.py\nsrc/tax/rules.py\nhttps://a.example/x.html")
    hits = bash("grep -rn open src", 'src/tax/rates.py:9:open("a/fixture.txt")  # or b/other.txt')
    paths = compacted(listing, hits, *(noise(seed, 1) for seed in range(30))).view("paths")
    assert paths.splitlines()[1:-1] == ["- src/tax/ rates.py, rules.py"]


def test_a_file_comes_back_once_when_the_agent_turns_to_it():
    session = shelved()
    epoch = session.plan.epoch
    session.use(edit("/p/cart.py", OLD, NEW), edit("/p/cart.py", "cart_fee(1)", "cart_fee(11)"))
    session.call()  # a retry
    [injection] = session.plan.injections
    assert session.plan.epoch is epoch
    assert session.messages[injection.message].results
    assert "cart_price * 7" in injection.text and NEW in injection.text


@pytest.mark.parametrize(
    "write",
    [
        Tool("Write", {"file_path": "/p/cart.py", "content": CART}),
        bash(f"cat >> /p/cart.py <<'EOF'\n{CART}\nEOF"),
    ],
    ids=["tool", "shell"],
)
def test_a_file_that_the_agent_wrote_comes_back_with_its_edits(write):
    session = compacted(write, *(edit(f"/p/{seed}.py", "a", "b") for seed in range(150)))
    assert "cart_price * 7" not in session.view()
    session.use(edit("/p/cart.py", OLD, NEW))
    [injection] = session.plan.injections
    assert "parts of what you wrote to /p/cart.py" in injection.text
    assert "cart_price * 7" in injection.text and NEW in injection.text


def test_a_stub_gets_the_read_that_it_points_at_only_if_that_is_out_of_view():
    session, original = shelved(), read("/p/cart.py", CART).result
    stub = Tool("Read", {"file_path": "/p/cart.py"}, STUB)
    session.use(stub)
    assert session.pieces()[-1].part.text == original
    session.use(stub)
    assert session.pieces()[-1].part.text == STUB
    session.compact()
    assert "cart_price * 7" in session.view() and STUB not in session.view()


def test_old_screenshots_go_and_can_be_had_back():
    session, image = Session(), "data:image/png;base64," + "A" * 900
    session.ask("Look at the page.")
    session.use(Tool("screenshot", {}))
    shot = ToolResult(session.messages[-1].results[0].call_id, "", images=(image,))
    session.messages[-1] = message(Role.USER, shot)
    session.compact()
    assert not any(getattr(piece.part, "images", ()) for piece in session.pieces())
    assert shot.original in session.reachable()


def shortened(kind, text):
    return "\n".join(f"{p.heading}|{p.text}" for p in passages(kind, clean(text).text))


def test_each_kind_of_output_is_shortened_in_its_own_way():
    run = "".join(f"\x1b[32mtest_{n} PASSED\x1b[0m\n" for n in range(50)) + "E   KeyError: 'sku'"
    assert shortened(OutputKind.LOG, run) == (
        "|test_0 PASSED\n[… 48 similar lines]\ntest_49 PASSED\nE   KeyError: 'sku'"
    )
    assert shortened(OutputKind.HITS, "src/a.py:1:x\nsrc/a.py-2-y") == "src/a.py|1:x\n2-y"
    assert shortened(OutputKind.JSON, json.dumps(list(range(9)))) == '|[ 0, 1, 2, "[… 6 more]" ]'
    diff = "diff --git a/a.py b/a.py\nindex 1..2\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+y"
    assert shortened(OutputKind.DIFF, diff) == "a.py|@@ -1 +1 @@\n-x\n+y"


def test_line_numbers_stay_where_the_agent_asked_a_shell_for_them():
    listing = bash("nl -ba cart.py", read("", code("cart", 200)).result)
    view = compacted(listing, budget_tokens=4000).view("working set")
    assert "\n1\tdef cart_step_0(order):" in view


def test_what_a_finished_edit_added_is_named_by_its_first_line():
    added = "def refund_total(order, *, partial):\n" + "    total = order.paid\n" * 200
    others = (edit(f"/p/{seed}.py", "a", "b") for seed in range(30))
    session = compacted(edit("/p/cart.py", "# refunds", added), *others)
    assert "p/cart.py:\n  def refund_total(order, *, partial)" in session.view("paths")
    assert "order.paid" not in session.view()


@pytest.mark.parametrize(
    "removal",
    [
        edit("/p/cart.py", "def refund_total(order):", "# gone"),
        Tool("Write", {"file_path": "/p/cart.py", "content": "import tax\nimport fees"}),
        bash("sed -i '1,9d' /p/cart.py"),
        read("/p/cart.py", "import tax\nimport fees"),
    ],
    ids=["edit", "write", "sed", "read"],
)
def test_a_definition_that_is_gone_is_not_named(removal):
    added = edit("/p/cart.py", "# refunds", "def refund_total(order):\n" + "    pay()\n" * 400)
    others = (edit(f"/p/{seed}.py", "a", "b") for seed in range(30))
    assert "refund_total" not in compacted(added, removal, *others).view("paths")
