"""Tells the folders that builds and package managers fill, and that people throw away."""

MARKERS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"))

_NAMES = (
    "_build .build .cache .dart_tool .gradle .hypothesis .next .nox .nuxt .parcel-cache "
    ".pnpm-store .svelte-kit .tox .turbo .venv __pycache__ bower_components build coverage "
    "DerivedData dist htmlcov node_modules Pods site-packages target venv"
)
_EXACT = frozenset(_NAMES.split())
_ENDINGS = ("_cache", ".egg-info")


def holds(path: str) -> bool:
    """Whether a path from a checkout's root is in one. A folder's path ends in a slash."""
    return any(name in _EXACT or name.endswith(_ENDINGS) for name in path.split("/")[:-1])
