"""Which files hold secrets, judged by where they are and what they are called."""

import os
import re
from functools import lru_cache
from pathlib import Path

from farhand_server.permissions.places import is_within

# Files and folders in which programs keep a user's logins. They count under any parent, so that
# another account's home and a backup of one are covered too.
_STORES = (
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".docker/config.json",
    ".gem/credentials",
    ".git-credentials",
    ".gnupg",
    ".kube/config",
    ".local/share/keyrings",
    ".netrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Keychains",
)
_STORE = re.compile(
    rf"/(?:{'|'.join(map(re.escape, _STORES))})(?:/|\Z)"
    # A process's environment and memory hold the provider keys, in the engine's case.
    r"|\A/proc/.*/(?:environ|mem)\Z"
    r"|\A(?:/private)?/etc/(?:g?shadow-?|ssh/ssh_host_\w+_key)\Z",
    re.IGNORECASE,
)
_PUBLIC = re.compile(r"/\.ssh/(?:config|known_hosts|[^/]+\.pub)\Z")
_SECRET_NAME = re.compile(
    r"\.env(?:\..+)?|\.envrc|\.npmrc|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|.+\.(?:key|pem|p12|pfx)",
    re.IGNORECASE,
)
_SAMPLE_ENDINGS = (".example", ".sample", ".template", ".dist")


def is_credential(path: Path) -> bool:
    """Whether the resolved path is a login store, or a project's own secret such as `.env`."""
    return has_secret_name(path.name) or is_login_store(path)


def has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) and not name.endswith(_SAMPLE_ENDINGS)


def is_login_store(path: Path) -> bool:
    """Whether the resolved path holds the user's own keys, which no project has need of."""
    text = str(path)
    if _STORE.search(text):
        return not _PUBLIC.search(text)
    home = os.path.expanduser("~")
    try:
        changed = os.stat(home).st_mtime_ns
    except OSError:
        return False
    return any(is_within(text, store) for store in _stores_elsewhere(home, changed))


def stores_of(home: str) -> list[Path]:
    """The login stores that exist for the user with this home, resolved."""
    places = [f"{home}/{store}" for store in (*_STORES, ".npmrc")]
    if os.geteuid() == 0:
        places += ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"]
        places += [f"/etc/ssh/ssh_host_{kind}_key" for kind in ("dsa", "ecdsa", "ed25519", "rsa")]
    return [Path(os.path.realpath(place)) for place in places if os.access(place, os.F_OK)]


@lru_cache(maxsize=1)
def _stores_elsewhere(home: str, changed: int) -> tuple[str, ...]:
    """Where this home's stores lead that lose their name on resolving, as dotfile links do."""
    targets = (os.path.realpath(f"{home}/{store}") for store in (*_STORES, ".npmrc"))
    return tuple(target for target in targets if not _STORE.search(target))
