"""Optional ranking by meaning. Nothing of the extra is imported until a model is used."""

from contextlib import suppress

from apiary_hooks.errors import ConfigError, InputError
from apiary_hooks.knowledge.search import model_files
from apiary_hooks.knowledge.search.engine import Engine, Filter, Match, key_of
from apiary_hooks.knowledge.search.index import Index

DEFAULT_ALPHA = 1.0  # words alone

_DEPTH = 300


def blend(
    index: Index, engine: Engine, query: str, limit: int, only: Filter, alpha: float
) -> list[Match]:
    """alpha * BM25, scaled so that the best is 1, + (1 - alpha) * (cosine + 1) / 2."""
    if not model_files.is_enabled():
        raise InputError(
            "No dense model is set up; `apiary library dense` does it. Leave out alpha."
        )
    model_files.require_extra()

    from apiary_hooks.knowledge.search.vectors import Vectors

    by_words = engine.search(query, max(_DEPTH, limit), only)
    is_narrowed = only.labels or only.without or (only.after, only.before) != (None, None)
    allowed = set(engine.keys_within(only)) if is_narrowed else None
    wanted = {key_of(match.id) for match in by_words}
    by_meaning = Vectors(index).nearest(query, max(_DEPTH, limit), allowed, wanted)
    blended = {x.id: x for x in by_meaning}
    for match in by_meaning:
        match.score = (1 - alpha) * (match.score + 1) / 2
    for match in by_words:
        share = alpha * match.score / by_words[0].score
        blended.setdefault(
            match.id, Match(id=match.id, score=0, passage=match.passage)
        ).score += share
    return sorted(blended.values(), key=lambda match: match.score, reverse=True)[:limit]


def warm_up() -> None:
    """Load the model, if there is one, so that a prompt need not wait for it."""
    if model_files.is_usable():
        from apiary_hooks.knowledge.search import model

        with suppress(ConfigError):  # the prompt's hook will report it
            model.loaded(model.identity())
