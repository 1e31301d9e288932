import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.documents.markdown import BREADCRUMB_CHARACTERS, CHUNK_CHARACTERS, split


def chunks(text):
    return [(chunk.breadcrumb, chunk.text) for chunk in split(text, "guide").chunks]


def test_sections_split_at_the_first_three_levels():
    text = "# Shop\nIntro\n## Pay\n### Cards\nVisa\n#### Test cards\n4242\n## Ship\nBoxes"
    assert chunks(text) == [
        ("Shop", "Intro"),
        ("Shop > Pay > Cards", "Visa\n\n#### Test cards\n\n4242"),
        ("Shop > Ship", "Boxes"),
    ]


def test_setext_headings_are_headings():
    assert chunks("Shop\n====\n\nPay\n---\nVisa") == [("Shop > Pay", "Visa")]


@pytest.mark.parametrize("code", ["```sh\n# install\nmake\n```", "~~~\n# a\n~~~", "    # note"])
def test_a_heading_inside_code_is_code(code):
    assert chunks(f"# Shop\n\n{code}\n") == [("Shop", code)]


@pytest.mark.parametrize(
    "matter", ["---\ntitle: 'Paying'\ntags: [a]\n---\n", '+++\ntitle = "Paying"\n+++\n']
)
def test_front_matter_gives_the_title_and_no_text(matter):
    assert chunks(f"{matter}## Cards\nVisa") == [("Paying > Cards", "Visa")]


def test_prose_between_two_rules_is_not_front_matter():
    assert chunks("---\nRead this first.\n\n---\nThen this.") == [
        ("guide", "Read this first.\n\nThen this.")
    ]


def test_headings_lose_their_markup():
    assert (
        chunks("## The [`Cart`](cart.md) *class* {: #cart }\nx")[0][0] == "guide > The Cart class"
    )


def test_a_closed_heading_loses_its_anchor():
    assert chunks("## C# ## {: #sharp }\nx")[0][0] == "guide > C#"


def test_html_gives_its_words_and_not_its_layout():
    text = '<div style="display: flex">\n<b>Gold</b> sponsors\n</div>\n\n<!-- todo -->\n\nThanks'
    assert chunks(text) == [("guide", "Gold sponsors\n\nThanks")]


@given(
    st.lists(
        st.sampled_from(["# ", "## ", "\n", "\n\n", "```", "---", "=", "- ", "é" * 700, "a b "])
    )
)
def test_chunks_are_bounded_and_never_blank(pieces):
    for breadcrumb, text in chunks("".join(pieces)):
        assert len(breadcrumb) <= BREADCRUMB_CHARACTERS
        assert text.strip() and len(text) <= CHUNK_CHARACTERS


@given(st.lists(st.lists(st.text("abé漢", min_size=1), min_size=1), min_size=1), st.integers(1, 60))
def test_packing_loses_no_text(paragraphs, times):
    text = "\n\n".join(" ".join(words * times) for words in paragraphs)
    assert "".join("".join(t for _, t in chunks(text)).split()) == "".join(text.split())
