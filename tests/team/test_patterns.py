import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.team.patterns import overlap


@pytest.mark.parametrize(
    ("glob", "file", "covers"),
    [
        ("*.py", "a.py", True),
        ("*.py", "src/a.py", False),
        ("**/*.py", "a.py", True),
        ("src/**/*.py", "src/x/y/a.py", True),
        ("src/**/*.py", "src/a.pyc", False),
        ("src/*", "src/x/a.py", True),
        ("src/**", "src", False),
        ("a?.py", "ab.py", True),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/*.tsx", "app/i/page.tsx", False),
    ],
)
def test_what_a_glob_covers(glob, file, covers):
    assert overlap("glob", glob, "file", file) is covers


def test_a_star_in_a_file_name_is_no_wildcard():
    assert not overlap("file", "*.py", "glob", "a*")


def test_folders():
    assert overlap("folder", "./", "file", "any/thing")
    assert overlap("folder", "src/", "folder", "src/deep/")
    assert not overlap("folder", "src/", "folder", "srcs/")
    assert not overlap("glob", "src/**/*.py", "glob", "src/**/*.md")


def test_a_glob_of_many_stars_is_no_slower_than_any_other():
    assert not overlap("glob", "*a" * 60 + "b", "file", "a" * 200)


WORDS = ["a", "b", "aa", "ab", "ba", "bb"]
FILES = ["/".join(p) for depth in (1, 2, 3, 4) for p in itertools.product(WORDS, repeat=depth)]
globs = st.lists(
    st.sampled_from(["a", "ab", "a*", "*b", "?", "?a", "*", "**"]), min_size=1, max_size=2
)


def matched(names):
    """The files that a glob covers, by way of a regular expression."""
    *folders, last = names
    one = {"*": "[^/]*", "?": "[^/]"}
    parts = ["(.+/)?" if n == "**" else "".join(one.get(c, c) for c in n) + "/" for n in folders]
    ending = ".+" if last in ("*", "**") else "".join(one.get(c, c) for c in last)
    return set(filter(re.compile("".join(parts) + ending).fullmatch, FILES))


@given(globs, globs)
def test_two_globs_overlap_exactly_when_some_file_matches_both(left, right):
    found = overlap("glob", "/".join(left), "glob", "/".join(right))
    assert found == bool(matched(left) & matched(right))


@given(globs, st.sampled_from(FILES))
def test_a_glob_covers_what_its_regular_expression_matches(glob, file):
    assert overlap("file", file, "glob", "/".join(glob)) == (file in matched(glob))
