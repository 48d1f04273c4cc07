"""Keep it, or stop it: what becomes of a call that puts work at risk."""

from apiary_hooks.guard import wording
from apiary_hooks.guard.judging import Risk
from apiary_hooks.guard.work import Policy, Verdict


def on(risks: list[Risk], policy: Policy) -> Verdict:
    """A denial, a question for the person, or warnings. What is kept is told of once it is gone."""
    to_peers = [risk for risk in risks if risk.peers]
    for_good = [risk for risk in risks if risk.is_for_good]
    if grave := [x for x in to_peers if any(policy.denies(owner.host) for owner, _ in x.peers)]:
        return Verdict(denial=wording.denial(grave))
    if policy.level == "block" and policy.may_ask and any(x.concerns_person for x in risks):
        return Verdict(question=wording.question(risks))
    if policy.level == "block" and for_good:
        return Verdict(denial=wording.denial_for_good(for_good))
    unkept = wording.not_kept(for_good) if for_good else ""
    for_person = " ".join(filter(None, [unkept, wording.dropped_commits(risks)]))
    warnings = [wording.warning(to_peers) if to_peers else "", for_person]
    return Verdict(warnings=list(filter(None, warnings)), for_person=for_person)


def if_unchecked(policy: Policy) -> Verdict:
    """On a discarding command, should the hook fail or run out of time."""
    if policy.level != "block":
        return Verdict(for_person=wording.RAN_UNCHECKED)
    if policy.may_ask:
        return Verdict(question=wording.UNCHECKED_QUESTION)
    return Verdict(denial=wording.UNCHECKED_DENIAL)
