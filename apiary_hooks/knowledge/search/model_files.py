"""Where the sentence model is kept, and whether there is one."""

import os
from importlib.util import find_spec

from apiary_hooks import home
from apiary_hooks.errors import ConfigError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ("model.onnx", "tokenizer.json")


def folder() -> str:
    return home.path("model")


def is_enabled() -> bool:
    return os.path.exists(os.path.join(folder(), FILES[0]))


def is_usable() -> bool:
    return is_enabled() and _has_extra()


def _has_extra() -> bool:
    return all(map(find_spec, ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")))


def require_extra() -> None:
    if not _has_extra():
        raise ConfigError("Dense ranking needs its extra. Install apiary-hooks[dense].")
