import os

import pytest


@pytest.fixture
def under_me():
    """Has a Claude Code session name this process as its host, as it is the server's parent."""
    return {"CLAUDE_PID": os.getpid()}
