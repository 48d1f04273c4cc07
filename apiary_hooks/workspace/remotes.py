"""Makes the spellings of one git remote agree."""

import os


def main_remote(config: dict[str, str]) -> str | None:
    """The address of `origin`, or else of the first remote."""
    others = (url for key, url in config.items() if key[:7] == "remote." and key[-4:] == ".url")
    return config.get("remote.origin.url") or next(others, None)


def normalise(url: str, root: str) -> str:
    """`host/owner/repo` without scheme, credentials or port; for a local remote, its real path."""
    url = url.removeprefix("file://")
    if "://" in url:
        authority, _, path = url.partition("://")[2].rpartition("@")[2].partition("/")
        host = authority.partition(":")[0]
    elif ":" in url.partition("/")[0] and not os.path.splitdrive(url)[0]:  # git@host:path
        authority, _, path = url.partition(":")
        host = authority.rpartition("@")[2]
    else:
        return local_identity(os.path.realpath(os.path.join(root, url)))
    address = f"{host}/{path.strip('/')}".lower().removesuffix(".git")
    # GitHub and Azure DevOps serve ssh from another host name, and Azure under another path.
    address = address.removeprefix("ssh.").replace("dev.azure.com/v3/", "dev.azure.com/")
    return address.replace("/_git/", "/")


def local_identity(repository: str) -> str:
    """The same for a folder, the repository later made in it, and local clones of that."""
    parent, name = os.path.split(repository)
    return parent if name == ".git" else repository
