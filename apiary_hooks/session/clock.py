"""Notices when the time of day jumps, by holding it against the time since the machine started."""

import time
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.db.store import Store
from apiary_hooks.team import leases
from apiary_hooks.text import duration

_TOLERANCE = 60  # seconds
_NOTED_EVERY = 60
_DAY = 86400


def check(store: Store) -> list[str]:
    """What the person must be told. Leases are kept from lasting longer for a jump back."""
    now, uptime, noted = time.time(), _uptime(), _last_reading()
    jump = _jump(now, uptime, *noted) if noted else 0
    if not noted or jump or now - noted[0] > _NOTED_EVERY:
        try:
            if jump > _DAY:
                distrust_ages()
            home.publish(home.path("clock"), f"{now} {uptime} {_boot()}".encode())
        except OSError:
            return []  # the store will have more to say of that
    if jump < 0:
        with store.write() as tx:
            tx.run("housekeeping.rein_in_leases", **leases.SECONDS)
            tx.run("housekeeping.rein_in_agents")
        return [f"The clock jumped back by {duration(-jump)}. Timed claims last that much longer."]
    if jump:
        return [f"The clock jumped ahead by {duration(jump)}, so leases may have lapsed early."]
    return []


def distrust_ages() -> None:
    """For a day nothing is deleted for its age, so that the person can put things right."""
    home.publish(home.path("pruning.paused"), str(time.time()).encode())


def are_ages_in_doubt() -> bool:
    now, noted = time.time(), _last_reading()
    # A jump that no hook has seen yet, and perhaps none will.
    if noted and _jump(now, _uptime(), *noted) > _DAY and _paused_at() < noted[0] + _DAY:
        distrust_ages()
    return 0 <= time.time() - _paused_at() < _DAY


def _paused_at() -> float:
    try:
        return float(Path(home.path("pruning.paused")).read_bytes())
    except (OSError, ValueError):
        return 0


def _jump(now: float, uptime: float, then: float, uptime_then: float, boot: str) -> float:
    drift = (now - then) - (uptime - uptime_then)
    if abs(drift) <= _TOLERANCE and now > then - _TOLERANCE:
        return 0
    is_same_boot = uptime >= uptime_then and boot == _boot() != "unknown"
    # A machine that was off looks like a jump ahead, but nothing looks like a jump back.
    return drift if is_same_boot else now - then if now < then - _TOLERANCE else 0


def _last_reading() -> tuple[float, float, str] | None:
    try:
        then, uptime, boot = Path(home.path("clock")).read_text().split()
        return float(then), float(uptime), boot
    except (OSError, ValueError):
        return None


def _uptime() -> float:
    """Linux has one that goes on counting in sleep."""
    clock = getattr(time, "CLOCK_BOOTTIME", None)
    return time.monotonic() if clock is None else time.clock_gettime(clock)


def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return "unknown"
