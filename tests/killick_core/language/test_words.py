from killick_core.language.words import containment, jaccard, named_paths, terms, words


def test_words_keep_marks_and_pair_unspaced_scripts():
    assert words("Déjà-vu, हिन्दी 数据库") == {"déjà", "vu", "हिन्दी", "数据", "据库"}


def test_terms_are_informative_stemmed_and_split():
    assert terms("Why is parseConfig returning a 404 in the café?") == [
        *("parseconfig", "pars", "config", "return", "404", "cafe")
    ]


def test_overlap_measures():
    assert jaccard({"a", "b"}, {"b", "c"}) == 1 / 3
    assert jaccard(set(), set()) == 0
    assert containment({"a", "b"}, {"a", "b", "c", "d"}) == 1


def test_named_paths_skip_urls_positions_and_abbreviations():
    text = "See ./src/app.py:10:2, e.g. README.md, .env and https://x.org/a.py in v1.2."
    assert named_paths(text) == ["src/app.py", "README.md", ".env"]
