import pytest


@pytest.fixture
def branch(world):
    """Makes a worktree by hand, with a commit of the files given."""

    def make(name, **files):
        root = world.new_worktree(name)
        for file, text in files.items():
            (root / file).write_text(text)
        world.git("add", ".", cwd=root)
        world.git("commit", "-qm", name, "--allow-empty", cwd=root)
        return root

    return make
