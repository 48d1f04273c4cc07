"""Finds the daemons that a test's hooks have started, and upgrades apiary under them."""

import shutil
import time
from contextlib import suppress

import psutil

from apiary_hooks import home


def processes_in(folder):
    """Daemons, their workers and wakers, for each home under `folder`."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            words = process.cmdline()
            is_ours = "--daemon" in words or "apiary_hooks.launch.waker" in words
            if is_ours and any(word.startswith(f"{folder}/") for word in words[-2:]):
                found.append(process)
    return found


def signal_all(folder, number):
    for process in (found := processes_in(folder)):
        with suppress(psutil.Error):
            process.send_signal(number)
    return found


def end_all(folder):
    """One that is dying loses its command line before it closes its socket, so wait for each."""
    while found := processes_in(folder):
        for process in found:
            with suppress(psutil.Error):
                process.kill()
                while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                    time.sleep(0.001)


def own_copy_of_the_package(copy):
    """Returns the variable that puts it to use."""
    for name in ("apiary_hooks", "assets", "dialects", "store"):
        shutil.copytree(home.data(name), copy / name)
    return {"PYTHONPATH": str(copy)}


def upgrade(copy):
    """From now on a denial says "anew"."""
    wording = copy / "apiary_hooks/team/wording.py"
    wording.write_text(wording.read_text("utf-8").replace("deliberately", "anew"), "utf-8")
    (copy / "apiary_hooks/__init__.py").touch()
