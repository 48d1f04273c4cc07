import json
from concurrent.futures import ThreadPoolExecutor

import pytest

NOTE = "The retry loop in `send_batch` of pay/retry.py gives up after five attempts in a row."


@pytest.fixture
def msa(world):
    server = world.mcp("--tools", "library", "--prefix", "msa_")

    def call(tool, *, fails=False, **arguments):
        if tool not in ("list_collections", "drop_session", "remember", "forget"):
            arguments = {"collection": "docs"} | arguments
        if fails:
            return server.ask("tools/call", "error", name=f"msa_{tool}", arguments=arguments)[
                "message"
            ]
        return server.call(f"msa_{tool}", **arguments).json

    return call


def ids(result):
    return [hit["doc_id"] for hit in result["hits"]]


def test_the_default_list_is_at_most_8000_characters_and_has_two_library_tools(world):
    listed = world.mcp().ask("tools/list")
    assert len(json.dumps(listed, separators=(",", ":"))) <= 8000
    assert [tool["name"] for tool in listed["tools"]][-3:] == ["manage", "search", "fetch_doc"]
    assert "dense_alpha" not in json.dumps(listed)


def test_index_search_fetch_replace_and_delete(world, msa):
    assert "no collection docs" in msa("search", query="x")["hint"]
    text = "Füller. " * 100 + "The  Staging\tdatabase is rebuilt. " + "More. " * 100
    assert msa("index", doc_id="a", text=text, metadata={"n": 1})["num_chunks"] == 6
    msa("index", doc_id="b", text="A database")

    best, second = msa("search", query="staging database")["hits"]
    assert (best["score"], 0 < second["score"] < 1, best["metadata"]) == (1, True, {"n": 1})
    assert text.encode()[slice(*best["char_offset"])].decode() == best["snippet"]
    assert "The  Staging\tdatabase" in best["snippet"]
    assert msa("fetch_doc", doc_id="a")["text"] == text
    assert "No dense model" in msa("search", query="x", dense_alpha=0.5, fails=True)

    msa("index", doc_id="a", text="Replaced")
    assert msa("delete", doc_id="b") == {"deleted": "b"}
    assert ids(msa("search", query="database replaced")) == ["a"]
    assert "no document 'b'" in msa("fetch_doc", doc_id="b", fails=True)
    assert (msa("stats")["num_documents"], msa("list_collections")) == (
        1,
        {"collections": ["docs"]},
    )
    assert msa("drop_collection")["dropped"]
    assert (list(world.store.parent.glob("index/library-*/")), world.live_names()) == ([], set())


def test_filters(msa):
    for n in range(4):
        metadata = {"n": n, "tags": [f"t{n}"], "created_at": f"202{n}-06-01T00:00:00Z"}
        msa("index", doc_id=str(n), text="same words", metadata=metadata)

    def within(**only):
        return ids(msa("search", query="words", filter=only))

    assert within() == ["3", "2", "1", "0"]
    assert within(where_eq={"n": 1.0}) == within(where_eq={"tags": "t1"}) == ["1"]
    assert within(where_in={"n": [0, 2, "3"]}, created_after="2021-01-01T00:00:00+02:00") == ["2"]
    assert within(created_before="2021-01-01") == ["0"]
    assert within(where_in={"n": []}) == []
    assert "such as" in msa("search", query="x", filter={"created_after": "May"}, fails=True)
    assert "where" in msa("search", query="x", filter={"where": {}}, fails=True)


def test_notes_are_gated_deduplicated_marked_and_never_injected(world, msa):
    assert [msa("remember", text=x)["doc_id"] for x in ("ok", "-= " * 50, "same line\n" * 20)] == [
        ""
    ] * 3
    assert msa("remember", text="ok", force=True, source_id="s")["forced"]
    kept = msa("remember", text=NOTE, source_id="s")
    assert msa("remember", text=f" {NOTE}\n")["existing_doc_id"] == kept["doc_id"]
    (hit,) = msa("search", collection="agent-memory", query="retry")["hits"]
    assert (hit["metadata"]["confirmed"], hit["metadata"]["details"]) == (
        False,
        ["send_batch", "pay/retry.py"],
    )

    agent = world.session()
    assert "retry" not in agent.start().context + agent.prompt(prompt=NOTE).context
    assert msa("forget", source_id="s")["deleted"] == 2


def test_batches_are_whole_and_keep_to_their_source(msa):
    docs = [{"doc_id": name, "text": f"text {name}"} for name in "abc"]
    first = msa("index_batch", source_id="one", docs=docs)
    page = msa("manifest", source_id="one", limit=2)
    assert page["manifest_digest"] == first["new_manifest_digest"]
    assert [x["doc_id"] for x in msa("manifest", cursor=page["next_cursor"])["entries"]] == ["c"]
    assert msa("delete_batch", source_id="two", doc_ids=["a", "z"])["skipped_scope_mismatch"] == 1
    assert "named twice" in msa(
        "sync_delta", upsert_docs=docs[:1], delete_doc_ids=["b", "a"], fails=True
    )

    delta = {"source_id": "one", "upsert_docs": docs[:1], "delete_doc_ids": ["b"]}
    done = msa("sync_delta", if_manifest_digest=page["manifest_digest"], **delta)
    assert [x["status"] for x in done["results"]] == ["unchanged", "deleted"]
    assert "has changed" in msa(
        "sync_delta", if_manifest_digest=page["manifest_digest"], fails=True, **delta
    )
    assert "up to 100" in msa("index_batch", docs=docs * 34, fails=True)


def test_rounds_never_repeat_and_a_session_lapses(world, msa):
    docs = [{"doc_id": str(n), "text": "lead " * 900 + "needle " * (n + 1)} for n in range(5)]
    msa("index_batch", docs=docs)
    first = msa("search_iterative", query="needle", top_k=3)
    second = msa("search_iterative", query="needle", top_k=3, session_id=first["session_id"])
    assert (sorted(ids(first) + ids(second)), second["exhausted"]) == (list("01234"), True)
    world.wait(601)
    assert "lapsed" in msa(
        "search_iterative", query="x", session_id=first["session_id"], fails=True
    )

    limits = {"query": "needle", "fetch_top_n": 2, "max_total_chars": 7000}
    one = msa("interleave_round", **limits)
    two = msa("interleave_round", state=one["state"], **limits)
    injected = one["injected_docs"] + two["injected_docs"]
    assert [(x["chars"], "needle" in x["text"]) for x in injected] == [(2000, True)] * 3 + [
        (1000, True)
    ]
    assert len({x["doc_id"] for x in injected}) == 4
    assert (one["stop_hints"]["hard_stop"], two["stop_hints"]["reason"]) == (
        False,
        "budget_exhausted",
    )


def test_collections_are_a_projects_own_unless_named_for_the_user(world):
    for name in ("docs", "user:docs"):
        world.cli("library", "index", name, "a", stdin=b"words")
    assert world.cli("library", "list_collections", "--json", cwd=world.new_repo("b")).json == [
        "user:docs"
    ]


def test_four_processes_writing_at_once_lose_nothing(world):
    def write(writer):
        server = world.mcp("--tools", "library")
        for n in range(15):
            server.call("index", collection="docs", doc_id=f"{writer}-{n}", text="shared words")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert len(world.cli("library", "search", "docs", "shared", "--limit=99", "--json").json) == 60
