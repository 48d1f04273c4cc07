"""An hour in the life of a team, for the dashboard to show."""

from itertools import cycle
from pathlib import Path
from threading import Event
from typing import Any

from apiary_hooks import names
from apiary_hooks.db.store import Store
from apiary_hooks.launch.demo import stage
from apiary_hooks.launch.demo.stage import Session
from apiary_hooks.verbs import board, commits, memory_writes, plans, recovery, tasks

_HOSTS = ("claude", "codex", "gemini", "droid")
_AGEING = (
    *("demo.age_events", "demo.age_agents", "demo.age_cards"),
    *("demo.age_memories", "demo.age_steps", "demo.age_removals"),
)
_BEAT = 6  # seconds
_SHOP = {
    "billing/invoice.py": "from billing import tax\n\n\ndef total(lines):\n    net = sum(lines)\n"
    "    return net + tax.of(net)\n",
    "billing/tax.py": "RATE = 19\n\n\ndef of(cents):\n    return cents * RATE // 100\n",
    "billing/legacy.py": "def round_half_up(amount):\n    return int(amount + 0.5)\n",
    "api/orders.py": "def create(order):\n    return save(order)\n",
    "web/checkout.tsx": "export const steps = ['address', 'payment'];\n",
    "docs/vat.md": "# VAT\n",
    "tests/test_tax.py": "from billing import tax\n",
}


class Team:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shop = stage.new_repository(folder / "shop", _SHOP)
        self._busy: list[tuple[Session, str]] = []

    def play(self, size: int) -> None:
        """The story takes five agents. Any others work on files of their own."""
        self._learn()
        work = self._plan()
        lead, second, third = (self._joins(host) for host in _HOSTS[:3])
        self._start(lead, second, third, work)
        for number, host in zip(range(size - 5), cycle(_HOSTS)):
            _edit(agent := self._joins(host), f"services/part_{number}.py", "READY = True\n")
            if number % 3 == 0:
                agent.send("Stop")
            _later(10 / (size - 5))
        self._rescue(lead, second, third)
        self._come_to_the_present(lead, second, third, work)

    def carry_on(self, until: Event) -> None:
        """Keeps two agents at work, so that there is something live to see."""
        for agent, path in cycle(self._busy):
            if until.wait(_BEAT):
                return
            agent.send("Stop")
            agent.send("UserPromptSubmit")
            _edit(agent, path, "\n")

    def _learn(self) -> None:
        self._remember("Amounts are integer cents. Never use floats for money.", pin=True)
        old = self._remember("The end-to-end suite needs port 3000.")
        self._remember("Rounding for old invoices is in billing/legacy.py. Do not change it.")
        gone = self._remember("Deploys are frozen until the audit is over.")
        _later(26 * 60)
        self._remember("The end-to-end suite needs port 4000.", supersedes=old)
        self._remember("VAT rates come from the tax service, and are never hard-coded.")
        with stage.context_as(names.PERSON, self._shop) as ctx:
            memory_writes.decide(ctx, [gone], memory_writes.MemoryAction("forget"))
        (self._shop / "billing/legacy.py").unlink()
        stage.run_git(self._shop, "commit", "-am", "Drop the old rounding")
        _later(120)

    def _plan(self) -> list[str]:
        goal = "Charge **each EU country's rate**, and show it on invoices and at checkout."
        with stage.context_as(names.PERSON, self._shop) as ctx:

            def add(title: str, *needed: str, **fields: Any) -> str:
                return tasks.add(ctx, title, depends_on=list(needed), **fields).view["id"]

            plans.add(ctx, "VAT by country", goal)
            rates = add("Look up the rate by country", priority=1)
            invoices = add("Show VAT on each invoice line", rates, body="Net, rate and gross.")
            orders, docs = add("Store the country with each order"), add("Document the VAT rules")
            checkout = add("Ask for a VAT number at checkout")
            add("Back-fill the country of old orders", orders)
            add("Release behind a flag", invoices, checkout)
            add("Test rounding for every rate", rates, priority=1)
        return [rates, invoices, orders, docs, checkout]

    def _start(self, lead: Session, second: Session, third: Session, work: list[str]) -> None:
        for agent, task in ((lead, work[0]), (second, work[2]), (third, work[3])):
            with agent.context() as ctx:
                tasks.claim(ctx, task)
        _work_on(lead, "billing/tax.py", "\n\ndef rate_in(country):\n    return rates()[country]\n")
        _work_on(third, "docs/vat.md", "\nThe buyer's country sets the rate.\n")
        _work_on(second, "billing/tax.py", "")
        with lead.context() as ctx:
            commits.commit(ctx, "Look up the rate by country")
            tasks.update(ctx, work[0], status="done")
            plans.decide(ctx, "Round VAT on each line", "The tax office checks line by line.")
        _say(lead, "@ALL tax.rate_in(country) is on main. RATE will go soon.", kind="result")
        lead.send("Stop")
        _work_on(
            second,
            "api/orders.py",
            "\n\ndef country_of(order):\n    return order.address.country\n",
        )
        third.send("Stop")
        _later(4)

    def _rescue(self, lead: Session, second: Session, third: Session) -> None:
        lead.send("UserPromptSubmit")
        lead.send("PreToolUse", tool_name="Bash", tool_input={"command": "git reset --hard"})
        _later(3)
        stage.run_git(self._shop, "checkout", "docs/vat.md")  # where no hook sees
        third.send("UserPromptSubmit")
        _later(2)
        with third.context() as ctx:
            recovery.restore(ctx, agent=third.name)
        asked = _say(second, "Is the country the billing or the delivery one?", kind="question")
        _say(lead, "Delivery for goods, and billing for downloads.", reply_to=asked)
        second.send("Stop")
        _later(4)

    def _come_to_the_present(
        self, lead: Session, second: Session, third: Session, work: list[str]
    ) -> None:
        stage.run_git(self._shop, "worktree", "add", "-b", "vat-number", "../shop-checkout")
        fourth = self._joins("claude", self._folder / "shop-checkout")
        for agent, task in ((lead, work[1]), (fourth, work[4])):
            with agent.context() as ctx:
                tasks.claim(ctx, task)
        _work_on(fourth, "web/checkout.tsx", "export const asksForVatNumber = true;\n")
        with fourth.context() as ctx:
            commits.commit(ctx, "Ask for a VAT number")
        _work_on(
            lead, "billing/invoice.py", "\n\ndef vat_of(line, country):\n    return tax.of(line)\n"
        )
        _work_on(
            third, "tests/test_tax.py", "\n\ndef test_rounds_down():\n    assert tax.of(1) == 0\n"
        )
        with third.context() as ctx:
            tasks.update(ctx, work[3], status="review", note="The examples need a look.")
            memory_writes.propose(
                ctx, memory_writes.NewMemory("VAT is rounded on each line, never on the total.")
            )
        third.send("Stop")
        stage.run_git(self._shop, "checkout", "tests/test_tax.py")
        second.send("UserPromptSubmit")
        _work_on(second, "billing/invoice.py", "")
        question = "Should an invalid VAT number block the order, or only warn?"
        _say(fourth, question, kind="question", to=names.PERSON)
        lead.send("PermissionRequest", tool_name="Bash", tool_input={"command": "make migrate"})
        site = stage.new_repository(self._folder / "website", {"pricing.md": "# Pricing\n"})
        self._busy = [(self._joins("codex", site), "pricing.md"), (fourth, "web/checkout.tsx")]

    def _joins(self, host: str, repository: Path | None = None) -> Session:
        session = Session(host, repository or self._shop)
        session.send("UserPromptSubmit")
        return session

    def _remember(self, fact: str, *, pin: bool = False, supersedes: str | None = None) -> str:
        with stage.context_as(names.PERSON, self._shop) as ctx:
            draft = memory_writes.NewMemory(fact, supersedes=supersedes)
            return memory_writes.propose(
                ctx, draft, memory_writes.MemoryAction("approve", pin)
            ).memory.id


def _work_on(agent: Session, path: str, addition: str) -> None:
    _later(2)
    _edit(agent, path, addition)
    _later(1)


def _edit(agent: Session, path: str, addition: str) -> None:
    """With nothing to add, it only tries."""
    agent.send("PreToolUse", **agent.editing(path))
    if addition:
        file = agent.repository / path
        file.parent.mkdir(exist_ok=True)
        with file.open("a", encoding="utf-8") as stream:
            stream.write(addition)
        agent.send("PostToolUse", **agent.editing(path))


def _say(agent: Session, summary: str, **fields: Any) -> str:
    with agent.context() as ctx:
        return board.say(ctx, summary, resolve="reply_to" in fields, **fields).view["id"]


def _later(minutes: float) -> None:
    with Store() as store, store.write() as tx:
        for query in _AGEING:
            tx.run(query, seconds=minutes * 60)
