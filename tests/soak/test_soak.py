import pytest

from tests.soak.soak import soak


@pytest.mark.crowd
def test_a_short_soak(tmp_path):
    counts = soak(tmp_path.resolve(), processes=12, events=2000, kills=20)
    assert min(counts[what] for what in ("killed", "denied", "acknowledged")) > 10
    assert all(counts[what] for what in ("SIGKILL", "SIGSTOP", "upgraded"))
