"""Reading shell commands, against bash itself."""

import os
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apiary_hooks.guard import commands, shell
from tests.support.world import posix_only

PIECES = [
    "a",
    "b.c",
    "'x y'",
    '"q r"',
    "'*'",
    "{1,2}",
    "'{3,4}'",
    r"\*",
    '"$v"',
    "${v}",
    "'$v'",
    "é",
]


@posix_only
@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join),
        min_size=1,
        max_size=3,
    )
)
def test_words_are_expanded_as_bash_does_or_admitted_to_be_unknown(words):
    command = f"v=val; printf '%s\\0' {' '.join(words)}"
    real = subprocess.check_output(["bash", "-c", command], text=True).split("\0")[:-1]
    read = shell.calls_in(command, os.getcwd())[-1].words[2:]
    assert read == real or None in read


@given(
    st.lists(
        st.sampled_from(
            [*"<>|&;(){}'\"$`\\\n #=*", "rm", "cd", "a", "<<E", "for", "do", "git", "sh -c"]
        )
    )
)
def test_any_text_can_be_read(pieces):
    effects = commands.effects_of("".join(pieces), os.path.abspath("nowhere"))
    assert all(os.path.isabs(path) for path in effects.writes + effects.folders)


@pytest.mark.parametrize(
    "command",
    [
        "true && " * 20_000 + "true",
        "( " * 30_000 + "true" + " )" * 30_000,
        "echo " + "{a,b}" * 40 + " > $X",
        "x '" + "y" * 2_000_000,
    ],
    ids=["chain", "nesting", "braces", "length"],
)
def test_a_command_past_the_limits_is_taken_to_write_anything(command):
    assert commands.effects_of(command, os.path.abspath("nowhere")).folders


def test_shells_within_shells_are_followed_only_so_far():
    command = "rm a"
    for depth in range(1, commands.MAX_NESTING + 2):
        command = f"sh -c {shlex.quote(command)}"
        assert bool(commands.effects_of(command, "/p").removes) == (depth <= commands.MAX_NESTING)
