import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.redaction import redact
from apiary_hooks.text import quoted

# Made up, and assembled here so that no scanner takes this file for a leak.
BODY = "aB3dE5fG7h" * 4
SECRETS = [
    *(prefix + BODY for prefix in ("sk-ant-api03-", "sk-proj-", "sk-", "sk_live_", "ghp_", "ghs_")),
    *(prefix + BODY for prefix in ("github_pat_", "glpat-", "AIza", "xoxb-", "hf_", "npm_")),
    *(prefix + BODY for prefix in ("pypi-Ag", "https://hooks.slack.com/services/T0/B0/")),
    *(prefix + BODY for prefix in ("Bearer ", "DB_PASSWORD=", "api_key: ", '"clientSecret": "')),
    "AKIA" + BODY.upper()[:16],
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"postgres://app:{BODY}@db.internal/shop",
    f"redis://:p@{BODY}@cache",
    f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\n{BODY}",
]


@pytest.mark.parametrize(
    "prose",
    [
        "Rotate the API key every month; the token: expires daily.",
        "Use sk-learn-style-estimators-for-everything and task-1234567890abcdefghijklm",
        "password = os.environ['DB_PASSWORD']",
        "token = get_token_v2(user)",
        "API_KEY=${API_KEY_2} and postgres://app:$PASSWORD@db",
        "max_token=100000000",
        "See https://example.com:8080/a@b and git@example.com:team/shop.git",
        "Commit 5542f60a9bba55af099a7531234567890abcdef12 is the bearer of bad news",
    ],
)
def test_prose_and_code_are_left_alone(prose):
    assert redact(prose) == (prose, [])


@pytest.mark.parametrize("secret", SECRETS, ids=lambda secret: secret[:14])
def test_a_secret_goes_and_its_checkout_summary_stay(secret):
    text, kinds = redact(f"Before ({secret} ")
    assert BODY.lower()[:12] not in text.lower()
    assert text.startswith("Before (")
    assert kinds
    assert redact(text) == (text, [])


@given(st.text(), st.integers(5, 200))
def test_no_text_can_leave_its_quotation(text, limit):
    inside = quoted(text + '\\"<\n\x1b', limit)[1:-1]
    assert len(inside) <= limit
    assert not set(inside) & set("<\n\x1b")
    assert '"' not in inside.replace("\\\\", "").replace('\\"', "")


@pytest.mark.parametrize(
    "form",
    [
        'DB_PASSWORD   = "{}"',
        "SECRET_KEY_BASE={}",
        "DB_PASS={}",
        "**API key:** `{}`",
        '{{\\"api_key\\": \\"{}\\"}}',
        "deploy --token {}",
        "Authorization: Basic {}",
        "mysql -h db -p{}",
        "curl -s -u bot:{} localhost",
    ],
)
def test_secrets_as_configs_and_commands_hold_them(form):
    assert "madeUp0001" not in redact(form.format("madeUp0001value"))[0]


def test_naming_a_keys_first_line_costs_no_text():
    text = "Keys start with -----BEGIN RSA PRIVATE KEY----- on line one.\n\n# Rotation"
    assert redact(text) == (text, [])
