from hypothesis import given, settings
from hypothesis import strategies as st

from killick.launch.agents.launcher import take_option

VALUES = st.sampled_from(["a=b", "-c", "--", "two words", "--config=x"])
FORMS = st.sampled_from([("-c", "{}"), ("--config", "{}"), ("--config={}",), ("-c{}",)])
OTHERS = st.lists(st.sampled_from(["exec", "--configure", "--cd", "-m", "", "say -c"]), max_size=2)


@settings(max_examples=40)
@given(st.lists(st.tuples(OTHERS, FORMS, VALUES), max_size=4), st.lists(VALUES, max_size=2))
def test_an_option_is_taken_however_it_is_written_and_all_else_stays(given_options, literal):
    arguments, rest = [], []
    for others, form, value in given_options:
        arguments += [*others, *(word.format(value) for word in form)]
        rest += others

    taken = take_option([*arguments, "--", *literal], "-c", "--config")

    assert taken == ([value for *_, value in given_options], [*rest, "--", *literal])
