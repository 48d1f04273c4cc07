import pytest

from apiary_hooks import settings


@pytest.fixture
def files(home):
    def write(user=None, project=None):
        for folder, content in ((home, user), (home / "project", project)):
            if content is not None:
                (folder / ".apiary").mkdir(parents=True, exist_ok=True)
                (folder / ".apiary" / "config.yaml").write_bytes(content)
        return settings.load([str(home / "project")])

    return write


@pytest.mark.parametrize(
    ("user", "project", "level"),
    [
        (None, None, "block"),
        (b"enforcement: off", None, "off"),
        (b"enforcement: off", b"enforcement: block", "block"),
        (b"enforcement: block", b"enforcement: nag", "block"),
        (None, b"enforcement: off", "block"),
    ],
)
def test_a_project_may_tighten_and_never_loosen(files, user, project, level):
    assert files(user, project).values["enforcement"] == level


def test_the_environment_comes_first_and_the_old_variable_is_read(files, monkeypatch):
    monkeypatch.setenv("SUCCUBUS_ENFORCEMENT", "OFF")
    assert files(project=b"enforcement: block").values["enforcement"] == "off"
    monkeypatch.setenv("APIARY_ENFORCEMENT", "nag")
    assert files().values["enforcement"] == "nag"
    monkeypatch.setenv("APIARY_ENFORCEMENT", "strict")
    assert files().values["enforcement"] == "block"
    assert "APIARY_ENFORCEMENT: enforcement cannot be 'strict'" in files().problems[0]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf# mine\r\nEnforcement: Block  # please\r\n",
        b"---\n'enforcement': \"block\"\nlease-scope: checkout",
        "enforcement: block\r\n".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it(files, content):
    assert files(content).values["enforcement"] == "block"
    assert files().values["enforcement"] == "block"  # now from the cache


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"enforcment: block", "enforcment is not a setting"),
        (b"enforcement: yes", "Use one of off, nag, block"),
        (b"enforcement:block", "with a space after"),
        (b"enforcement: nag\nenforcement: block", "line 2: enforcement is set twice"),
        (b"enforcement: nag\nENFORCEMENT: block", "set twice"),
        (b"# caf\xe9\nenforcement: block", "UTF-8"),
        (b"a: !!python/name:os.system", "line 1"),
        (b"a: [&x [1], *x]", "alias"),
        (b"[" * 60_000, "nesting"),
        (b"[" * 30 + b"]" * 30, "deeper than 20"),
        (b"#" * 70_000, "larger than 64 KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(files, content, cause):
    problem = files(project=content).problems[-1]
    assert "config.yaml: " in problem
    assert cause in problem


def test_an_edit_shows_at_once(files):
    assert files(b"enforcement: nag").values["enforcement"] == "nag"
    assert files(b"enforcement: off").values["enforcement"] == "off"


@pytest.mark.parametrize(
    "typo", [b"lease_scope project", b"lease_scop: project", b"\tx: [", b"lease_scope: all"]
)
def test_s12_the_other_lines_apply(files, typo):
    found = files(b"\xef\xbb\xbf# mine\r\n" + typo + b"\r\nenforcement: nag\r\n")
    assert found.values["enforcement"] == "nag"
    assert "config.yaml: line 2" in found.problems[0]
