"""Finds secrets by their shape, so that they never reach the store or the log."""

import re

_START = r"(?<![A-Za-z0-9])"
_SECRET_NAME = r"(?:(?:api|access|secret|private)[ _-]?key|secret|token|passw(?:or)?d|_pass)"
_MARKS = r"""[\\"'`*]{0,3}+"""  # quotes, escaped or not, and Markdown

# (what it is, hints, pattern). A pattern is compiled only for text that holds one of its hints,
# since that is slow. A pattern's group, if it has one, is context to keep.
_SHAPES = (
    (
        "private key",
        ("private key",),
        # To its end line or, if it was cut off, for as long as it looks like a key.
        r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----).){0,20000}-----END [A-Z ]+-----|(?:(?:\s|\\[nr])+[\w+/=]{16,})+)",
    ),
    ("API key", ("sk-",), _START + r"sk-(?:(?:ant|proj|or|svcacct)-[\w-]{16,}|[A-Za-z0-9]{20,})"),
    ("Stripe key", ("k_live_", "k_test_"), _START + r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    ("GitHub token", ("github_pat_",), r"github_pat_\w{20,}"),
    ("GitLab token", ("glpat-",), r"glpat-[\w-]{16,}"),
    ("AWS key", ("akia", "asia"), _START + r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("Google key", ("aiza",), r"AIza[\w-]{30,}"),
    ("Slack token", ("xox", "xapp-"), _START + r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    ("Slack webhook", ("hooks.slack.com",), r"(hooks\.slack\.com/services/)[\w/]{20,}"),
    ("Hugging Face token", ("hf_",), _START + r"hf_[A-Za-z0-9]{30,}"),
    ("apiary token", ("apiary_",), r"apiary_[0-9a-f]{64}"),
    ("npm token", ("npm_",), _START + r"npm_[A-Za-z0-9]{30,}"),
    ("PyPI token", ("pypi-ag",), r"pypi-Ag[\w-]{30,}"),
    ("JWT", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    ("password", ("://",), r"(://[^\s:/@]{0,200}:)(?![$<{\[])[^\s/]{1,200}(?=@)"),
    ("password", ("basic ",), r"(?i)(\bauthorization\W{1,4}basic +)[a-z0-9+/]{8,}=*"),
    ("password", ("curl ",), r"(\bcurl .{0,400}?(?:-u|--user) [^\s:]{1,99}:)(?![$<{\[])[^\s'\"]+"),
    ("password", ("mysql",), r"(\bmysql\w* (?:[^\n]{0,400}? )?-p)(?![$<{\[])[^\s]{4,}"),
    ("token", ("bearer",), r"(?i)(\bbearer +)(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*"),
    (
        "secret",
        ("key", "secret", "token", "pass"),
        # A value counts only if it mixes letters and digits, so that prose and names pass.
        rf"(?i)({_SECRET_NAME}(?:_base)?{_MARKS}[ \t]{{0,40}}[:=]{_MARKS}[ \t]{{0,40}}{_MARKS}"
        rf"|--[\w-]{{0,30}}{_SECRET_NAME} {_MARKS})"
        r"""(?![$<{\[])(?=[^\s"']{0,200}\d)(?=[^\s"']{0,200}[a-z])"""
        r"""[^\s"'`\\(),;]{8,}(?![^\s"'`\\),;])""",
    ),
)
_HINTS = [hint for _, hints, _ in _SHAPES for hint in hints]


def redact(text: str) -> tuple[str, list[str]]:
    """The text with each secret replaced by a label, and the kinds that were found."""
    lowered = text.lower()
    found = []
    for kind, hints, pattern in _SHAPES if any(map(lowered.__contains__, _HINTS)) else ():
        if any(hint in lowered for hint in hints):
            shape = re.compile(pattern)
            kept = r"\1" if shape.groups else ""
            text, count = shape.subn(f"{kept}[redacted {kind}]", text)
            if count and kind not in found:
                found.append(kind)
    return text, found
