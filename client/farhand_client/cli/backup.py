"""`farhand backup`: brings a copy of an engine's data to this machine, or puts one back."""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

from farhand_client.cli.output import report, show_passing
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.link.transfers import claim
from farhand_proto.home import Home
from farhand_proto.upkeep_pb2 import BackupRequest
from farhand_proto.wire import MIB


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand backup ~/backups --host devbox"
    parser.add_argument(
        "path",
        metavar="PATH",
        nargs="?",
        help="a new file, or a folder, on this machine (default: backups/ in Farhand's home)",
    )
    parser.add_argument(
        "--restore", metavar="FILE", help="put that backup in the place of this machine's data"
    )


def run(args: argparse.Namespace) -> int:
    if args.restore is not None:
        return _restore(args)
    target = resolve(args)
    # Not the current directory, which is most often a repository that an agent reads.
    place = Path(args.path).expanduser() if args.path else target.home.make(target.home.backups)
    if not place.is_dir() and os.path.lexists(place):
        raise Failure(f"{place} is there already. Name a new file, or a folder.")
    if not place.is_dir() and args.path.endswith("/"):
        raise Failure(f"There is no folder {place}. Make it, or name another.")
    link = target.link()
    if place.is_dir():
        machine = re.sub(r"[^\w.-]+", "-", link.machine)
        place /= f"farhand-{machine}-{time.strftime('%Y%m%d-%H%M%S')}.tgz"
    try:
        made = _fetch(link, place.absolute())
    except OSError as error:
        raise Failure(f"Cannot write {place}: {error.strerror}.") from None
    size = made.stat().st_size
    report(
        args,
        {"path": str(made), "bytes": size},
        f"Backed up {link.machine} to {made} ({max(size / MIB, 0.1):,.1f} MB). "
        "It holds keys and conversations: keep it private.",
    )
    return 0


def _fetch(link: Link, place: Path) -> Path:
    descriptor, draft = tempfile.mkstemp(prefix=".farhand-backup-", dir=place.parent)
    try:
        with open(descriptor, "wb") as file:

            def from_the_start(api: Api) -> None:
                file.seek(0)
                file.truncate()
                show_passing("Copying…")
                for piece in api.upkeep.Backup(BackupRequest()):
                    file.write(piece.data)
                    show_passing(f"{file.tell() // MIB:,} MB")

            link.call(from_the_start)
            file.flush()
            os.fsync(descriptor)
        return Path(draft).replace(claim(place))
    finally:
        show_passing("")
        Path(draft).unlink(missing_ok=True)


def _restore(args: argparse.Namespace) -> int:
    from farhand_client.cli.restoring import restore

    if args.path:
        raise Failure("Give --restore FILE, or a PATH to back up to, not both.")
    if args.host is not None or args.at is not None:
        raise Failure("Copy the file to that machine, and run this there, with its engine stopped.")
    aside = restore(Home.from_environment(), Path(args.restore).expanduser())
    report(
        args,
        {"restored": args.restore, "replaced": aside and str(aside)},
        f"Restored {args.restore}. "
        + (f"What it replaced is in {aside}. " if aside else "")
        + 'No paired device gets in until "farhand serve". Look at "farhand devices" first.',
    )
    return 0
