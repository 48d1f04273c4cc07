"""Each input with which atheris once broke a parser."""

import pytest

from tests.fuzz import targets

FINDINGS = [
    ("shell", b"cd src\0 && eiho x > a.py"),
    ("config", b'{"a": 1,\n// a comment that ends in a space \n}'),
]


@pytest.mark.parametrize(("target", "data"), FINDINGS)
def test_a_finding_stays_fixed(target, data, home, monkeypatch):
    monkeypatch.chdir(home)
    getattr(targets, target)(data)
