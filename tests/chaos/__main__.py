"""Runs the campaign, or the parts of it that are named. A failure keeps its folder."""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

os.environ |= {"GRPC_ENABLE_FORK_SUPPORT": "0", "GRPC_VERBOSITY": "NONE"}

from harness import forking

PARTS = ("faults", "kills", "crowd", "limits", "requests")


def main():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--variants", type=int, default=40, help="of each request; 0 for all")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    forking.enabled = True
    for part in args.parts or PARTS:
        folder, began = Path(tempfile.mkdtemp(prefix=f"chaos-{part}-")), time.monotonic()
        found = _run(part, folder, args)
        print(f"{part}: {found} ({time.monotonic() - began:.0f} s)", flush=True)
        shutil.rmtree(folder)


def _run(part, folder, args):
    if part == "kills":
        from chaos import kills

        struck = kills.run(folder, args.seed, args.kills)
        return f"{struck.total()} survived: " + ", ".join(f"{k} {n}" for k, n in struck.items())
    if part == "faults":
        from chaos import faults

        return faults.run(folder)
    if part == "limits":
        from limits import edges

        return f"{edges.run(folder, heavy=True)} tried on both sides"
    if part == "requests":
        from limits import sweep

        return f"{sweep.run(folder, args.seed, args.variants)} properly answered"
    from chaos import crowd

    return crowd.run(folder, args.seed, args.conversations, args.seconds)


main()
