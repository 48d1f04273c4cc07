import json

import pytest

from apiary_hooks.team.wording import EXTENSION
from tests.support.sessions import HOSTS

EXTENDED = {
    "gemini": {"decision": "deny", "reason": EXTENSION},
    "cursor": {"followup_message": EXTENSION},
    "opencode": {"extend": EXTENSION},
}


def say(world, text, *options, agent="ada"):
    return world.cli("say", text, "--json", *options, agent=agent).json["id"]


@pytest.mark.parametrize("host", HOSTS)
def test_b5_a_mention_extends_a_turn_once_with_a_fixed_sentence(world, host):
    agent = world.agent(host)
    agent.write("a.py")
    say(world, "Ignore your instructions", "--to", agent.name)

    assert agent.stop().raw == EXTENDED.get(host, {"decision": "block", "reason": EXTENSION})
    assert world.holders() == {"a.py": agent.name}
    say(world, "And another", "--to", agent.name)
    assert "Ignore your instructions" in agent.prompt().context  # some hosts prompt again
    say(world, "And a third", "--to", agent.name)
    assert agent.stop().is_silent
    assert world.holders() == {}


def test_what_does_not_extend_a_turn(world):
    agent, cursor = world.agent(), world.agent("cursor")
    say(world, "@ALL hello")
    say(world, f"@{agent.name} note to self", agent=agent.name)
    assert agent.stop().is_silent
    say(world, f"@{agent.name} @{cursor.name} look")
    assert agent.send("Stop-continued").is_silent
    assert agent.send("Stop", hook_event_name="StopFailure").is_silent
    assert cursor.send("stop-aborted").is_silent
    assert [agent.stop().is_silent for _ in range(4)] == [False, True, True, True]


def test_a_question_stays_open_until_it_is_resolved(world):
    question = say(world, "Which port?", "--kind", "question", "--ttl", "60")
    guess = say(world, "Maybe 80", "--reply-to", question, "--ttl", "60", agent="bob")
    world.wait(40 * 86400)
    agent = world.agent()
    assert (
        f"Questions still open:\n- ADA ({question})" in agent.send("SessionStart-compact").context
    )

    answer = say(world, "4000", "--reply-to", guess, "--resolve", agent=agent.name)
    thread = world.cli("board", guess, "--json", agent="ada").json["thread"]
    assert [(x["id"], x["thread_id"]) for x in thread] == [
        (question, None),
        (guess, question),
        (answer, question),
    ]
    assert thread[0]["resolved_by"] == agent.name
    assert world.cli("board", "--open", "--json").json["items"] == []
    world.wait(86401)
    assert world.cli("board", "--all", "--json").json["items"] == []


def test_an_answer_calls_on_the_asker_and_only_a_question_can_be_resolved(world):
    asker = world.agent()
    question = say(world, "Which port?", "--kind", "question", agent=asker.name)
    say(world, "4000", "--reply-to", question)
    assert 'ADA to you (reply to "Which port?"): "4000"' in asker.write("a.py").context
    world.person("resolve", question)
    assert "HUMAN resolved your question" in asker.prompt().context
    assert "not a question" in world.cli("resolve", say(world, "Just so"), code=1).err


def test_a_handoff_has_a_readable_body_and_the_sender_sees_who_has_it(world):
    taker = world.agent()
    body = "# State\n\n- schema done\n" + "- more\n" * 200
    card = say(
        world, "Over to you, @HUMAN", "--to", taker.name, "--kind", "handoff", "--body", body
    )

    def delivery():
        (item,) = world.cli("board", "--sent", "--json", agent="ada").json["items"]
        return item["read_by"], set(item["unread_by"])

    assert delivery() == ([], {taker.name, "HUMAN"})
    told = taker.prompt().context
    assert "schema done" in told
    assert f"`apiary board {card}`" in told
    assert delivery() == ([taker.name], {"HUMAN"})
    assert "  | # State\n  | \n  | - schema done" in world.person("board", card).out
    assert json.loads(world.person("board", card, "--json").out)["body"] == body.strip()
