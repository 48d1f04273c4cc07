"""Memories that travel between clones through git."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.knowledge.memory import memory_file
from apiary_hooks.knowledge.memory.memory_file import MemoryFile


class Clone:
    """A colleague, with a home of their own."""

    def __init__(self, world, name):
        self.world, self.root = world, world.repo.parent / name
        world.git("clone", "-q", "../origin.git", str(self.root))
        self.where = {"cwd": self.root, "env": {"APIARY_HOME": world.home / name}}
        self.folder = self.root / ".apiary/memory"

    def memory(self, *words, **options):
        return self.world.person("memory", *words, **self.where, **options)

    def add(self, text, *options):
        return self.memory("add", text, "--json", *options).json["id"]

    def id_of(self, word):
        return next(x["id"] for x in self.listed() if word in x["content"])

    def listed(self):
        return self.memory("list", "--state=confirmed", "--json").json

    def told(self):
        fields = ("content", "title", "tags", "paths", "commands", "pinned")
        return sorted([x[field] for field in fields] for x in self.listed())

    def texts(self):
        return [fields[0] for fields in self.told()]

    def git(self, *words, code=0):
        done = self.world.run(["git", *words], cwd=self.root)
        assert done.code == code, done

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Memory", "--allow-empty")

    def pull(self, code=0):
        self.git("pull", "-q", "--no-rebase", "--no-edit", code=code)

    def share(self):
        self.memory("sync", "--yes")
        self.commit()
        self.pull()
        self.memory("sync", "--yes")
        self.commit()
        self.git("push", "-q")

    def notice(self):
        return self.world.session(**self.where).start().for_person


@pytest.fixture
def clones(world):
    world.git("clone", "-q", "--bare", ".", "../origin.git")
    return Clone(world, "first"), Clone(world, "second")


@pytest.fixture
def agreed(clones):
    clones[0].add("Redis is on 6379")
    for clone in clones:
        clone.share()
    return clones


def test_two_clones_add_edit_replace_and_forget_at_once_and_agree(clones):
    first, second = clones
    first.add("One", "--title", "no: 1.10", "--tag=yes", "--path=src/", "--on=git push", "--pin")
    first.add("Two")
    first.add("Mine alone", "--scope=user")
    first.add("Labelled", "--vault=work")
    first.memory("propose", "Unconfirmed")
    second.add("Three")
    second.add("Two")
    for clone in (first, second, first):
        clone.share()
    assert second.texts() == ["One", "Three", "Two"]

    first.memory("edit", first.id_of("Three"), "--text=Three,\n\tcorrected", "--tag=x")
    first.memory("forget", first.id_of("Two"))
    second.add("One, replaced", "--title", "no: 1.10", "--supersedes", second.id_of("One"))
    for clone in (first, second, first):
        clone.share()
    assert second.told() == [
        ["One, replaced", "no: 1.10", ["yes"], ["src/"], ["git push"], True],
        ["Three,\n\tcorrected", None, ["x"], [], [], False],
    ]
    assert [x for x in first.told() if x[0] not in ("Labelled", "Mine alone")] == second.told()
    assert len(list(first.folder.iterdir())) == 2
    assert all("agree" in clone.memory("sync").out for clone in clones)


def test_a_pull_confirms_nothing_and_the_person_is_told(clones):
    first, second = clones
    first.add("Redis is on 6379")
    first.share()
    second.pull()
    assert "apiary memory sync" in second.notice()
    assert "+Redis is on 6379" in second.memory("sync", typing="s\n").out
    assert second.texts() == []
    second.world.cli("memory", "sync", "--yes", agent="MAPLE", code=1, **second.where)
    second.memory("sync", typing="a\n")
    assert (second.texts(), "sync" in second.notice()) == (["Redis is on 6379"], False)


@pytest.mark.parametrize(("answer", "port"), [("a", "6380"), ("k", "6381")])
def test_an_edit_on_both_sides_is_shown_and_both_can_be_had_back(agreed, answer, port):
    first, second = agreed
    first.memory("edit", first.id_of("Redis"), "--text=Redis is on 6380")
    first.share()
    second.add("Redis is on 6381", "--supersedes", second.id_of("Redis"))
    second.pull()
    shown = second.memory("sync", "--yes", code=1).out
    assert all(x in shown for x in ("conflict", "-Redis is on 6381", "+Redis is on 6380"))
    second.memory("sync", typing=f"{answer}\n")
    for clone in (second, first):
        clone.share()
        assert clone.texts() == [f"Redis is on {port}"]
    assert {"6380": "6381", "6381": "6380"}[port] in second.memory("list", "--state=discarded").out


def test_gits_own_conflict_is_left_to_the_person(agreed):
    first, second = agreed
    first.memory("edit", first.id_of("Redis"), "--text=Redis is on 6380")
    first.share()
    second.memory("edit", second.id_of("Redis"), "--text=Redis is on 6381")
    second.memory("sync")
    second.commit()
    second.pull(code=1)
    assert "merge conflict" in second.memory("sync", "--yes", code=1).out
    next(second.folder.iterdir()).write_text("Redis is on 6380 and 6381\n")
    for clone in (second, first):
        clone.share()
        assert clone.texts() == ["Redis is on 6380 and 6381"]


def test_an_older_branch_a_stash_or_a_clean_takes_no_memory_away(agreed):
    first, _ = agreed
    first.git("branch", "older")
    first.memory("edit", first.id_of("Redis"), "--text=Redis is on 6380")
    first.add("Newer")
    first.share()
    first.git("switch", "-q", "older")
    assert "sync" not in first.notice()
    first.memory("sync", "--yes", code=1)
    first.git("switch", "-q", "main")
    first.add("Stashed")
    first.memory("sync")
    first.git("stash", "-u")
    first.memory("sync", "--yes")
    first.add("Cleaned")
    first.memory("sync")
    first.git("clean", "-fdq")
    first.memory("sync", "--yes", code=1)
    assert first.texts() == ["Cleaned", "Newer", "Redis is on 6380", "Stashed"]


def test_files_written_by_hand_work_and_stay_as_they_are(clones):
    first, _ = clones
    first.folder.mkdir(parents=True)
    files = {
        "plain.md": "\ufeff# Money\r\n\r\nUse cents\r\n".encode(),
        "Front.MD": b"---\nTitle: UI: #1\nTags: a, b\npaths: [*.ts, src]\non: make\n---\nUse hooks",
        "README.md": b"About this folder",
    }
    for name, content in files.items():
        (first.folder / name).write_bytes(content)
    first.share()
    assert first.told() == [
        ["Use cents", "Money", [], [], [], False],
        ["Use hooks", "UI: #1", ["a", "b"], ["*.ts", "src/"], ["make"], False],
    ]
    assert {x.name: x.read_bytes() for x in first.folder.iterdir()} == files
    (first.folder / "plain.md").rename(first.folder / "money.md")
    assert "agree" in first.memory("sync", "--yes").out
    (first.folder / "money.md").write_text("---\ntags: [a\n---\nUse cents")
    assert "money.md was left alone" in first.memory("sync", "--yes", code=1).out
    assert first.texts() == ["Use cents", "Use hooks"]


@pytest.mark.parametrize("own", ["Tags:\n- a\n- b\n", "tags: []\n"])
def test_a_rewritten_file_keeps_the_fields_and_comments_that_people_added(clones, own):
    first, second = clones
    first.folder.mkdir(parents=True)
    theirs = "# Ask finance first\nreviewed by: finance\nlinks:\n- a: 1\nwhy: |\n  tags: no\n"
    (file := first.folder / "money.md").write_text(f"---\n{own}{theirs}---\nUse cents\n")
    first.share()
    for text in ("Use whole cents", "Use whole cents only"):
        first.memory("edit", first.id_of("cents"), "--text", text)
        first.share()
        assert file.read_text() == f"---\n{own.lower()}{theirs}---\n{text}\n"
    second.share()
    assert second.told() == first.told()


def test_what_an_agent_forgets_is_not_taken_from_colleagues(agreed):
    first, _ = agreed
    first.world.cli("memory", "forget", first.id_of("Redis"), agent="MAPLE", **first.where)
    assert first.memory("sync", "--json").json["deleted"] == []


LINE = st.text("ab1 :#-*[]{},'\"é", min_size=1).map(lambda x: " ".join(x.split())).filter(bool)
TEXT = st.lists(st.one_of(LINE, st.sampled_from(["---", "# a", "a: b", "\tb"])), min_size=1)
FIELDS = ["# note", "by: me", "Pin: yes", "path: *.ts", "on:\n- make", "to:\n  title: x", ""]
OLD = st.lists(st.sampled_from(FIELDS), unique=True).map(
    lambda fields: "\n".join(["---", *fields, "---", "Old text"])
)


@given(TEXT, st.just("") | LINE, st.lists(LINE, max_size=3), st.booleans(), st.booleans(), OLD)
def test_a_memory_comes_back_from_its_file_as_it_was(lines, title, words, pinned, is_edited, old):
    form = MemoryFile("\n".join(lines).strip(), title, words, sorted(words), words, pinned)
    assert memory_file.parse(form.text(with_empty_fields=is_edited, replacing=old)) == form
