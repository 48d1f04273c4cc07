"""The dashboard's frame, in a real Chromium."""

import pytest

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)><i class=evil>\"'{{7*7}}"
PAGES = (
    "agents",
    "files",
    "timeline",
    "tasks",
    "board",
    "activity",
    "tasks?tab=plans",
    "tasks?tab=decisions",
    "tasks?tab=new",
    "memory",
    *(f"memory?tab={tab}" for tab in ("confirmed", "stale", "journal", "forgotten", "vaults")),
)


def test_a_real_hook_call_appears_within_a_second_without_a_reload(dashboard):
    agent = dashboard.server.world.agent()
    page = dashboard.open("agents")
    assert "pass=" not in page.url
    page.evaluate("window.sameDocument = true")

    agent.before_write("src/a.py")
    expect(page.locator(".agent")).to_contain_text("src/a.py", timeout=1000)
    agent.stop()
    expect(page.locator(".agent")).to_contain_text("Idle", timeout=1000)
    assert page.evaluate("window.sameDocument")


def test_approving_a_proposal_makes_it_recallable(dashboard):
    world = dashboard.server.world
    tools = world.mcp()
    tools.call("propose", content="The staging port is 4000")
    assert tools.call("recall", query="staging").json["total"] == 0
    dashboard.press("Approve")
    expect(dashboard.page.get_by_text("Nothing needs you")).to_be_visible()
    assert tools.call("recall", query="staging").json["total"] == 1

    tools.call("propose", content="Deploy on Fridays")
    page = dashboard.open("memory")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Text").fill("Never deploy on Fridays")
    dashboard.press("Save and approve")
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()
    assert "Never deploy on Fridays" in world.session().start().context


def test_lost_work_is_restored_or_dismissed_and_a_lease_released(dashboard):
    world = dashboard.server.world
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    agent.create("src/b.py", "y = 1\n")
    agent.stop()
    world.git("checkout", "src/a.py")
    page = dashboard.open("files")
    dashboard.press("Restore")
    expect(page.locator("#conflicts")).to_have_count(0)
    assert (world.repo / "src/a.py").read_text() == "x = 2\n"

    (world.repo / "src/b.py").unlink()
    agent.prompt()
    dashboard.press("Dismiss")
    expect(page.locator("#conflicts")).to_have_count(0)
    agent.write("src/a.py")
    dashboard.press("Release")
    expect(page.locator("#leases")).to_have_count(0)
    assert world.holders() == {}
    page.get_by_role("link", name="Diff of src/a.py").click()
    expect(page.locator("#uncommitted .add").first).to_have_text("+x = 2")


def test_after_a_restart_no_event_is_missed_or_doubled(dashboard):
    server, world = dashboard.server, dashboard.server.world
    page = dashboard.open("activity")
    world.cli("say", "before")
    expect(page.locator(".event")).to_have_count(1)
    server.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    world.cli("say", "meanwhile")
    with page.expect_response("**/api/stream") as resumed:
        server.start()
    world.cli("say", "after")

    expect(page.locator(".event p")).to_have_text(
        [f"SCRIPT posted “{x}”" for x in ("after", "meanwhile", "before")]
    )
    assert (
        int(resumed.value.request.headers["last-event-id"])
        == world.cli("log", "--json").json[0]["seq"]
    )
    expect(page.get_by_text("Live")).to_be_visible()
    dashboard.allow("net::ERR_")


def test_news_does_not_disturb_what_is_being_typed(dashboard):
    world = dashboard.server.world
    asked = world.cli("say", "Cents?", "--kind", "question", "--json", agent="ADA").json["id"]
    page = dashboard.open("board")
    box = page.get_by_label("Answer ADA")
    box.press_sequentially("Yes, cents")
    box.press("Home")

    world.cli("say", "Euros?", "--kind", "question", agent="BOB")
    expect(page.get_by_label("Answer BOB")).to_be_visible()
    page.keyboard.type("Well. ")
    world.cli("say", "Me too", "--reply-to", asked, agent="BOB")
    expect(page.get_by_text("Me too")).to_be_visible()
    page.keyboard.type("So. ")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Resolved by HUMAN")).to_be_visible()
    assert (
        world.cli("board", asked, "--json").json["thread"][-1]["summary"] == "Well. So. Yes, cents"
    )


def test_markup_stays_text_on_every_page_and_at_phone_width(dashboard):
    server, world = dashboard.server, dashboard.server.world
    world.env["APIARY_ENFORCEMENT"] = "block"
    world.repo = world.new_repo(MARKUP)
    world.git("switch", "-qc", "<i/class=evil>")
    holder, other = world.agent(), world.agent()
    holder.create(MARKUP, MARKUP + "x" * 500)
    other.before_write(world.repo / MARKUP)
    api, long = server.agent, MARKUP + "x" * 140
    api.post("plans", title=long, body=long)
    api.post("decisions", title=long, body=long)
    task = api.post("tasks", title=long, body=long, paths=["<b>.py"])["id"]
    api.post(f"tasks/{task}/claim")
    api.patch(f"tasks/{task}", note=long)
    card = api.post("board", summary=long + "\u202e", body=long, refs=[long], kind="question")["id"]
    api.post(
        "memories",
        content=f"</textarea>{long}",
        title=MARKUP,
        tags=[MARKUP],
        vault="<i class=evil>",
    )
    server.person.post("memories", content=long, confirm=True)

    page = dashboard.page
    page.set_viewport_size({"width": 360, "height": 700})
    for name in (
        *PAGES,
        f"tasks/{task}",
        f"agents/{holder.name}",
        f"agents/{holder.name}?tab=turns",
        f"board/{card}",
        f"files/diff?path={MARKUP}",
        f"memory?q={MARKUP}",
        "../../",
    ):
        dashboard.open(name)
        assert MARKUP in page.text_content("#main"), name
        assert "\u202e" not in page.text_content("#main"), name
        assert page.locator(".evil, img[onerror]").count() == 0, name
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


def test_it_is_used_by_keyboard_keeps_its_place_and_theme_and_signs_out(dashboard):
    server, page = dashboard.server, dashboard.open("agents")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the page")).to_be_focused()
    page.get_by_role("link", name="Tasks").press("Enter")
    expect(page.locator("#main")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.type("Port billing\n")
    expect(page.locator(".task")).to_contain_text("Port billing")

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    dashboard.press("Switch between light and dark")
    page.reload()
    expect(page.locator("h1")).to_have_text("Tasks")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.go_back()
    expect(page.locator("h1")).to_have_text("Agents")

    dashboard.press("Sign out")
    expect(page.locator("h1")).to_have_text("Sign in to apiary")
    assert server.world.cli("token", "list", "--json").json == []
    page.get_by_label("Or paste a token").fill(server.agent.token)
    dashboard.press("Sign in")
    expect(page.get_by_text("This is an agent's token")).to_be_visible()
