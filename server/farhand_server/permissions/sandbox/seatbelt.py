"""The sandbox on macOS: a profile for sandbox-exec, in which the last matching rule decides."""

from pathlib import Path

from farhand_server.permissions.sandbox.bounds import Bounds, Mode, Wrapper

PROGRAM = "/usr/bin/sandbox-exec"

_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read user-preference-read)
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(deny process-info*)
(allow process-info* signal (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write-data file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership"))"""
_NETWORK = """(allow network-outbound
  (remote ip "*:*") (control-name "com.apple.netsrc") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd"))"""
_RULES = {
    Mode.WRITABLE: "(allow file-read* file-write* (subpath {0}))",
    Mode.READ_ONLY: "(allow file-read* (subpath {0}))\n(deny file-write* (subpath {0}))",
    # Resolving a path that is open further down needs the metadata of its parents.
    Mode.HIDDEN: "(deny file-read* file-write* (subpath {0}))\n"
    "(allow file-read-metadata (require-all (subpath {0}) (vnode-type DIRECTORY)))",
    Mode.FORBIDDEN: "(deny file-read* file-write* (subpath {0}))",
}


class Seatbelt:
    name = "sandbox-exec"
    namespaces = False

    def wrap(self, bounds: Bounds) -> Wrapper:
        definitions: list[str] = []

        def parameter(path: Path) -> str:
            """Paths go in as parameters, so that no name can be read as part of the profile."""
            name = f"P{len(definitions) // 2}"
            definitions.extend(("-D", f"{name}={path}"))
            return f'(param "{name}")'

        roots = [path for path, mode in bounds.modes.items() if mode is Mode.WRITABLE]
        rules = [_BASE, *[_NETWORK] * bounds.network]
        rules += (_RULES[mode].format(parameter(path)) for path, mode in bounds.modes.items())
        rules += (f"(deny file-write* (subpath {parameter(path)}))" for path in bounds.reserved)
        for path in (*roots, *sorted(bounds.pinned)):
            rules.append(f"(deny file-write-unlink (literal {parameter(path)}))")
        return Wrapper([PROGRAM, "-p", "\n".join(rules), *definitions, "--"])
