import os
import sys

import pytest

from apiary_hooks.workspace import checkout, git_files, processes, remotes


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("git@github.com:Team/Shop.git", "github.com/team/shop"),
        ("https://me:p@ss@github.com/team/shop/", "github.com/team/shop"),
        ("ssh://git@ssh.github.com:443/team/shop.git", "github.com/team/shop"),
        ("github.com:/team/shop", "github.com/team/shop"),
        ("git@ssh.dev.azure.com:v3/org/proj/shop", "dev.azure.com/org/proj/shop"),
        ("https://org@dev.azure.com/org/proj/_git/shop", "dev.azure.com/org/proj/shop"),
    ],
)
def test_spellings_of_a_remote_agree(url, address):
    assert remotes.normalise(url, "/anywhere") == address


def test_git_config_is_read_as_git_reads_it(world):
    config = world.repo / ".git" / "config"
    config.write_bytes(
        b'\xef\xbb\xbf[Remote "upstream"]\r\n\turl = up ; note\r\n'
        b'[remote "origin"] URL="https://example.com/a#b" # note\r\n\t#url = old\r\n'
    )
    listed = world.git("config", "--file", str(config), "--list").splitlines()
    assert git_files.read_config_file(str(config)) == dict(line.split("=") for line in listed)


def test_a_submodule_is_a_checkout_of_its_own(world):
    library = world.new_repo("library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    found = checkout.around(str(world.repo / "lib" / "src"))
    assert (found.root, found.branch) == (str(world.repo / "lib"), "main")
    assert found.identities[0] == checkout.around(str(library)).identities[0]


READERS = [processes.read_with_psutil, *[processes.read_with_proc] * (sys.platform == "linux")]


@pytest.mark.parametrize("reader", READERS)
def test_a_process_is_alive_until_it_ends_and_a_reused_pid_is_not_it(world, monkeypatch, reader):
    monkeypatch.setattr(processes, "_read", reader)
    child = world.host_process()
    seen = processes.find(child.pid)
    assert seen.parent == os.getpid()
    assert next(processes.ancestors()).pid == os.getppid()
    assert processes.is_alive(seen.token) is True

    earlier = seen._replace(started=seen.started - 60)
    assert processes.is_alive(earlier.token) is False
    child.kill()
    child.wait()
    assert processes.is_alive(seen.token) is False
