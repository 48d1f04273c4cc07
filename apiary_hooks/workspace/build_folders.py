"""Tells the folders that builds and package managers fill, and that people throw away."""

MARKERS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"))

_NAMES = (
    "_build .build .cache .dart_tool .gradle .hypothesis .next .nox .nuxt .parcel-cache "
    ".pnpm-store .svelte-kit .tox .turbo .venv __pycache__ bower_components build coverage "
    "DerivedData dist htmlcov node_modules Pods site-packages target venv"
)
_EXACT = frozenset(_NAMES.split())
_ENDINGS = ("_cache", ".egg-info")
# Folders of these names hold source too, so they tell something only of an ignored file.
_OUTPUT_FOLDERS = {"bin", "deps", "gen", "generated", "logs", "obj", "out", "site", "tmp", "vendor"}
_OUTPUT_ENDINGS = (
    *(".a", ".aux", ".class", ".d", ".dll", ".dylib", ".exe", ".jar", ".o", ".obj", ".pyc", ".so"),
    *(".wasm", ".whl", ".map", ".min.js", ".tsbuildinfo", ".lock", ".log", ".out", ".pid", ".tmp"),
    *(".coverage", "coverage.xml", "cache", ".ds_store", "thumbs.db"),
)


def holds(path: str) -> bool:
    """Whether a path from a checkout's root is in one. A folder's path ends in a slash."""
    return any(name in _EXACT or name.endswith(_ENDINGS) for name in path.split("/")[:-1])


def is_output(path: str) -> bool:
    """Whether an ignored file is one that tools write, by its name or that of its folder."""
    *folders, name = path.lower().split("/")
    return name.endswith(_OUTPUT_ENDINGS) or not _OUTPUT_FOLDERS.isdisjoint(folders)
