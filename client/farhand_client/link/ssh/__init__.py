"""The ssh road: an ssh session runs `farhand bridge` on the far machine."""

from farhand_client.link.ssh.road import SshRoad

__all__ = ["SshRoad"]
