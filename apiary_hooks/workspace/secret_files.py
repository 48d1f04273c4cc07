"""Tells which files hold secrets, so that apiary neither copies nor shows them."""

_NAMES = (
    *(".env", ".envrc", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".git-credentials"),
    *(".dev.vars", ".htpasswd", ".dockercfg", ".s3cfg", ".boto", ".vault-token", "kubeconfig"),
)
_STARTS = (".env.", ".dev.vars.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_ENDINGS = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx"),
    *(".tfvars", ".tfvars.json", ".tfstate", ".tfstate.backup", ".kubeconfig"),
)
_DATA_ENDINGS = ("", "json", "yaml", "yml", "toml", "ini", "txt")
_DATA_STEMS = ("credentials", "secrets", "secret")
_JSON_MARKS = ("serviceaccount", "clientsecret", "adminsdk")
_TEMPLATES = {"example", "sample", "template", "dist", "defaults"}


def is_secret(path: str) -> bool:
    """Judged by the file's name. A template such as `.env.example` is no secret."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    stem, _, ending = name.partition(".")
    joined = name.replace("-", "").replace("_", "")
    return _TEMPLATES.isdisjoint(ending.split(".")) and (
        name in _NAMES
        or name.startswith(_STARTS)
        or name.endswith(_ENDINGS)
        or (stem in _DATA_STEMS and ending in _DATA_ENDINGS)
        or (name.endswith(".json") and any(mark in joined for mark in _JSON_MARKS))
    )


def is_key_file(content: bytes) -> bool:
    """A private key under any name: bare, or in the JSON that cloud consoles hand out."""
    start = content[:1000].lstrip()
    is_wrapped = start.startswith(b"{") and b'"private_key"' in start
    return b"PRIVATE KEY-----" in start and (is_wrapped or start.startswith(b"-----BEGIN"))
