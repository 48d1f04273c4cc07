"""With the real model from the hub."""

import json
import os

import pytest

from tests.knowledge.memory.test_recall import add, crowd_out

pytestmark = pytest.mark.dense

_NETWORK = ("HF_", "HTTP", "NO_PROXY", "SSL_", "REQUESTS_", "CURL_")
TO_REACH_THE_HUB = {k: v for k, v in os.environ.items() if k.upper().startswith(_NETWORK)}


def test_meaning_finds_what_shares_no_word_and_blends_as_stated(world):
    def search(query, alpha, *options):
        hits = world.cli(
            "library", "search", "docs", query, f"--dense-alpha={alpha}", "--json", *options
        )
        return {hit["doc_id"]: hit["score"] for hit in hits.json}

    world.cli("library", "index", "docs", "car", stdin=b"The automobile would not start")
    assert "has no model.onnx" in world.cli("library", "dense", "src", code=1).err
    world.cli("library", "dense", env=TO_REACH_THE_HUB)
    world.cli("library", "index", "docs", "cake", "--meta=food=true", stdin=b"Start with flour")

    assert search("broken car", 1) == {}
    assert list(search("broken car", 0.2)) == ["car", "cake"]
    assert list(search("broken car", 0.2, "--where=food=true")) == ["cake"]
    words, meaning = search("start", 1), search("start", 0)
    blended = {name: 0.3 * words[name] + 0.7 * meaning[name] for name in words}
    assert search("start", 0.3) == pytest.approx(blended, abs=0.001)
    assert "dense_alpha" in json.dumps(world.mcp().ask("tools/list"))

    world.cli("library", "delete", "docs", "car")
    world.cli("library", "dense", world.store.parent / "model")
    next(world.store.parent.glob("index/*/vectors.db")).write_bytes(b"junk" * 99)
    assert list(search("broken car", 0)) == ["cake"]
    world.cli("library", "dense", "--off")
    assert "dense_alpha" not in json.dumps(world.mcp().ask("tools/list"))


def test_a_prompt_and_a_search_find_a_memory_in_other_words(world):
    memory = "Photographs are shown with inverted colours when night mode is on"
    prompt = "pictures look like negatives in the dark theme"
    add(world, memory)
    crowd_out(world)
    agent = world.agent()
    assert memory not in agent.prompt(prompt=prompt).context
    world.cli("library", "dense", env=TO_REACH_THE_HUB)
    world.until(lambda: memory in agent.prompt(prompt=prompt).context)
    assert "Memory" not in world.agent().prompt(prompt="rebase onto main and push").context
    assert [x["content"] for x in world.cli("memory", "search", prompt, "--json").json] == [memory]
    assert "near in meaning" in world.cli("memory", "why", prompt).out
