"""The sentence model behind dense ranking: fetching it, and running it."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.knowledge.search import model_files

_MAX_TOKENS = 256
_BATCH = 16


class Model:
    def __init__(self, folder: str) -> None:
        weights, vocabulary = (os.path.join(folder, name) for name in model_files.FILES)
        try:
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
            self._session = onnxruntime.InferenceSession(
                weights, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a class for its errors
            raise ConfigError(
                f"The dense model cannot be loaded ({error}). Set it up again."
            ) from error

    def embed(self, texts: Sequence[str]) -> Any:
        """One unit vector for each text: the mean of its tokens."""
        found = self._tokenizer.encode_batch(
            texts, padding=None, truncation=Truncation(_MAX_TOKENS)
        )
        encoded = [list(each.ids) for each in found]
        order = sorted(range(len(texts)), key=lambda at: len(encoded[at]))  # less padding
        batches = (order[start : start + _BATCH] for start in range(0, len(order), _BATCH))
        vectors = numpy.concatenate([self._run([encoded[at] for at in batch]) for batch in batches])
        return vectors[numpy.argsort(order)]

    def _run(self, rows: list[list[int]]) -> Any:
        ids = numpy.zeros((len(rows), max(map(len, rows))), numpy.int64)
        mask = numpy.zeros_like(ids)
        for at, row in enumerate(rows):
            ids[at, : len(row)], mask[at, : len(row)] = row, 1
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
        tokens = self._session.run(
            None, {x.name: known[x.name] for x in self._session.get_inputs()}
        )[0]
        summed = (tokens * mask[..., None]).sum(axis=1).astype(numpy.float32)
        return summed / numpy.linalg.norm(summed, axis=1, keepdims=True)


def identity() -> str:
    info = os.stat(os.path.join(model_files.folder(), model_files.FILES[0]))
    return f"{info.st_size} {info.st_mtime_ns}"


@cache
def loaded(identity: str) -> Model:
    return Model(model_files.folder())


def set_up(source: str) -> None:
    """Copy a model from a folder, or from the Hugging Face hub, once it is seen to work."""
    home.make_folder(home.path())
    with tempfile.TemporaryDirectory(dir=home.path()) as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        origin = Path(source) if os.path.isdir(source) else _download(source, scratch)
        for name in model_files.FILES:
            if not (
                file := next(
                    (x for x in (origin / name, origin / "onnx" / name) if x.exists()), None
                )
            ):
                raise ConfigError(f"{source} has no {name}. Name a sentence model in ONNX form.")
            shutil.copyfile(file, draft / name)
        Model(str(draft)).embed(["a test"])
        shutil.rmtree(model_files.folder(), ignore_errors=True)
        draft.rename(model_files.folder())


def _download(name: str, scratch: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        for file in (f"onnx/{model_files.FILES[0]}", model_files.FILES[1]):
            hf_hub_download(name, file, local_dir=Path(scratch, "hub"))
    except Exception as error:  # the hub's errors come from several libraries
        raise ConfigError(f"{name} is no folder, and could not be fetched: {error}") from error
    return Path(scratch, "hub")
