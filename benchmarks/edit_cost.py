"""What the installed hooks cost, as multiples of a bare Python's start.

Run it with the Python of an environment that has the package installed: `make bench`. The cases
take turns, so that a busy moment weighs on all of them alike. Linux and macOS only.
"""

import sys
import time
from pathlib import Path

from hooked import Scratch, events, medians_of

ROUNDS = 100
MAX_BOTH, MAX_BOTH_WITHOUT_COMPILER, MAX_WITHOUT_DAEMON = 1.6, 3.2, 12
MAX_MB, SPARES_LAST, IDLE_SECONDS = 100, 16, 20
MAX_MS_WHEN_FROZEN = 1000
BARE = "python -I -S -c pass"


def one_round(scratch: Scratch, number: int) -> dict[str, float]:
    times = {BARE: scratch.milliseconds([sys.executable, *BARE.split()[1:]])}
    files = {
        "a file edited before": "src/busy.py",
        "a new file": f"src/new{number}.py",
        "a committed file": f"pkg0/mod{number // 50}/f{number}.py",
    }
    times |= {f"both, editing {case}": sum(scratch.edit(0, file)) for case, file in files.items()}
    times["both, around a read-only command"] = scratch.shell("grep -c x src/busy.py || true")
    single = {
        "after a read": scratch.hook("PostToolUse", file="src/busy.py", tool="Read"),
        "a denied edit": scratch.hook("PreToolUse", file="src/held_1_0.py"),
        "the end of a turn": scratch.hook("Stop"),
        "a quiet prompt": scratch.hook("UserPromptSubmit"),
    }
    times |= {case: scratch.milliseconds(*hook) for case, hook in single.items()}
    with scratch.without_daemon():
        times["no daemon, before"], times["no daemon, after"] = scratch.edit(0, "src/busy.py")
    return times


def idle_cost(scratch: Scratch) -> bool:
    time.sleep(SPARES_LAST)
    family = scratch.daemon_processes()
    megabytes = sum(process.memory_info().rss for process in family) / 1e6
    before = sum(sum(process.cpu_times()[:2]) for process in family)
    time.sleep(IDLE_SECONDS)
    used = sum(sum(process.cpu_times()[:2]) for process in family) - before
    print(
        f"The daemon's {len(family)} processes hold {megabytes:.0f} MB (under {MAX_MB}), ", end=""
    )
    print(f"and used {used:.2f} s of CPU in {IDLE_SECONDS} idle seconds.")
    return megabytes < MAX_MB and used <= 0.01  # one tick of the kernel's clock


def delay_when_frozen(scratch: Scratch) -> bool:
    """Of one that has only just started, for which a client is most patient."""
    scratch.run([scratch.apiary, "daemon", "stop"])
    scratch.run(*(hook := scratch.hook("UserPromptSubmit")))
    for process in (family := scratch.daemon_processes()):
        process.suspend()
    taken = scratch.milliseconds(*hook)
    for process in family:
        process.resume()
    print(f"With the daemon frozen, a hook takes {taken:.0f} ms (under {MAX_MS_WHEN_FROZEN}).")
    return taken < MAX_MS_WHEN_FROZEN


def main() -> int:
    is_compiled = not Path(sys.executable).with_name("apiary-hook").read_bytes().startswith(b"#!")
    both = MAX_BOTH if is_compiled else MAX_BOTH_WITHOUT_COMPILER
    bars = {"both, editing": both, "no daemon": MAX_WITHOUT_DAEMON}
    print(f"With the client in {'C' if is_compiled else 'Python'}, medians of {ROUNDS} rounds:")
    with Scratch(ROUNDS) as scratch:
        medians = medians_of([one_round(scratch, number) for number in range(ROUNDS)])
        # A hook that fails is fast, so make sure that these did their work.
        assert events(scratch, "edit.denied") == ROUNDS
        assert events(scratch, "change.observed") == 20 + 4 * ROUNDS
        is_met = idle_cost(scratch) & delay_when_frozen(scratch)
    for case, median in medians.items():
        ratio = median / medians[BARE]
        bar = next((most for start, most in bars.items() if case.startswith(start)), None)
        print(f"{case:<36}{median:6.1f} ms{ratio:7.2f} x", f"(at most {bar})" if bar else "")
        is_met &= not bar or ratio <= bar
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
