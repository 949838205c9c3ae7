"""Points build tools at caches of the conversation's own.

The user's caches stay read-only, since programs outside the sandbox run what is in them.
"""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

_CACHES = {
    "XDG_CACHE_HOME": "",
    "GOCACHE": "go-build",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "YARN_CACHE_FOLDER": "yarn",
    "npm_config_cache": "npm",
}
# Large downloads that would seem to be gone once XDG_CACHE_HOME has moved.
_KEPT = {"HF_HOME": "huggingface", "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright"}


def variables(cache: Path, environment: Mapping[str, str], *, network: bool) -> dict[str, str]:
    home = environment.get("HOME", "")
    usual = environment.get("XDG_CACHE_HOME") or f"{home}/.cache"
    found = {name: os.path.join(cache, folder) for name, folder in _CACHES.items()}
    for name, folder in _KEPT.items():
        if name not in environment and os.path.isdir(f"{usual}/{folder}"):
            found[name] = f"{usual}/{folder}"
    # Go and cargo build offline from what the user has downloaded, until they fetch their own.
    if network or os.path.exists(f"{cache}/go"):
        found |= {"GOPATH": f"{cache}/go", "GOMODCACHE": f"{cache}/go/pkg/mod"}
    if network or os.path.exists(f"{cache}/registry"):
        found["CARGO_HOME"] = str(cache)
        settings = f"{environment.get('CARGO_HOME') or f'{home}/.cargo'}/config.toml"
        if os.path.exists(settings):
            with contextlib.suppress(FileExistsError):
                os.symlink(settings, cache / "config.toml")
    return found
