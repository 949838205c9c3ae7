"""Takes one engine through every mishap, in a mount namespace that ends with it."""

import os
import subprocess
import sys
from pathlib import Path


def run(folder, *only):
    apart = ["unshare", "--user", "--map-root-user", "--mount"]
    done = subprocess.run(
        [*apart, sys.executable, "-m", "chaos.faults", folder, *only],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert done.returncode == 0, f"failed after: {done.stdout}"
    return f"passed {', '.join(done.stdout.splitlines())}"


def _walk(folder, only):
    from chaos import disks
    from chaos.mishaps import MISHAPS
    from chaos.rig import project
    from harness import forking

    forking.enabled = True
    disks.mount(folder / "box/.farhand")
    disks.mount(folder / "box/disk")
    with project(folder / "box", repository="disk/app") as work:
        for mishap in MISHAPS:
            if not only or mishap.__name__ in only:
                mishap(work)
                work.machine.check_store()
                print(mishap.__name__.replace("_", " "), flush=True)


if __name__ == "__main__":
    _walk(Path(sys.argv[1]), sys.argv[2:])
