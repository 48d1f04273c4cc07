"""What a caller may see of a store. Whoever opens the store directly may see all that is theirs."""

from dataclasses import dataclass

from apiary_hooks.errors import ForbiddenError


@dataclass
class Access:
    """Who is using the store, and which projects they may see."""

    token: str | None = None  # its name
    person: str = "HUMAN"  # every query has this as `:viewer`
    projects: list[str] | None = None  # None: all

    def allows(self, project_id: str | None, private_to: str | None = None) -> bool:
        if project_id is None:
            return private_to == self.person
        return self.projects is None or project_id in self.projects

    def require(self, project_id: str) -> None:
        if not self.allows(project_id):
            raise ForbiddenError(
                f"The token {self.token} is limited to other projects. Ask for one made with "
                f"`--project {project_id:.70}`."
            )

    def keeper_of(self, project_id: str | None) -> str | None:
        """What belongs to no project is private to the person who stored it."""
        return None if project_id else self.person
