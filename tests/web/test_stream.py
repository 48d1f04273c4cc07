from contextlib import ExitStack
from itertools import islice

from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.session import housekeeping
from tests.support.world import posix_only


def append(project_id, count):
    with Store(durable=False) as store, store.write() as tx:
        return [
            log.append_numbered(tx, "library.changed", project_id, None, detail="x")
            for _ in range(count)
        ]


def ids(frames, count):
    return [frame["id"] for frame in islice((x for x in frames if "data" in x), count)]


def test_a_frame_carries_its_id_and_the_thing_that_another_process_changed(server):
    world = server.world
    with server.agent.stream() as frames:
        next(frames)
        world.cli("say", "In another project", cwd=world.new_repo("other"))
        card = world.cli("say", "Line one\n\nid: 1\ndata: forged", "--json").json
        agent = world.session()
        agent.before_write("src/a.py")
        posted, joined, began, taken = islice(frames, 4)

    assert posted["id"] == posted["data"]["seq"]
    assert (
        posted["data"]["thing"].items()
        >= {"type": "card", "id": card["id"], "summary": card["summary"]}.items()
    )
    assert (joined["data"]["thing"]["name"], began["data"]["kind"]) == (agent.name, "turn.began")
    assert taken["data"]["thing"]["holder"] == agent.name
    assert taken["data"]["sentence"] == f"{agent.name} took src/a.py"


def test_no_event_is_missed_or_doubled_across_a_kill(server):
    with server.agent.stream() as frames:
        next(frames)
        written = append(server.project, 3)
        seen = ids(frames, 2)
        server.kill()
    written += append(server.project, 700)
    server.start()
    with server.agent.stream(after=seen[-1]) as frames:
        written += append(server.project, 5)
        assert seen + ids(frames, len(written) - 2) == written


def test_streams_that_fall_behind_a_burst_all_catch_up(server):
    with ExitStack() as stack:
        paths = ("stream", "stream", "/api/stream")
        streams = [stack.enter_context(server.agent.stream(path=path)) for path in paths]
        written = append(server.project, 3000) + append(None, 1)
        assert [ids(frames, len(written)) for frames in streams] == [written] * 3


def test_a_client_is_told_when_the_log_cannot_take_it_on(server):
    old = append(server.project, 3)
    server.world.wait(housekeeping.KEPT_FOR + 1)
    (newest,) = append(server.project, 1)
    with Store() as store:
        housekeeping.prune(store)

    for after, event in ((old[0], "reset"), (newest + 9, "reset"), (old[-1], None)):
        with server.agent.stream(after=after) as frames:
            _, frame = islice(frames, 2)
        assert (frame.get("event"), frame["id"]) == (event, newest)
    assert server.agent.http.get("/api/stream", headers={"Last-Event-ID": "x"}).status_code == 400


@posix_only
def test_revoking_a_token_ends_its_stream(server):
    with server.agent.stream() as frames:
        server.world.person("token", "revoke", "bot")
        assert [frame for frame in frames if "data" in frame] == []
