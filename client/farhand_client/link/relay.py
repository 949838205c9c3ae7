"""The relay road: mutual TLS with a paired machine, through a relay that only forwards."""

from farhand_client.errors import ShutOut, Unreachable
from farhand_client.link import carrier
from farhand_client.link.machines import PairedMachine
from farhand_client.link.road import Endpoint, Tls
from farhand_client.link.silence import Grace
from farhand_relay.address import Relay
from farhand_relay.device import dial
from farhand_relay.errors import RelayError
from farhand_relay.names import SERVER_NAME, fingerprint_of


class RelayRoad:
    kind = "relay"

    def __init__(self, paired: PairedMachine) -> None:
        self.machine = paired.name
        self._grace = Grace()
        self._relay = Relay(paired.relay, paired.token)
        self._tls = Tls(
            paired.machine_certificate.encode(),
            paired.certificate.encode(),
            paired.key.encode(),
            SERVER_NAME,
        )
        self._fingerprint = fingerprint_of(self._tls.certificate)
        # By pairing, so that what a revoked device left unsent stays unsent if it pairs again.
        self.key = f"{paired.name}-{self._fingerprint[:16]}"

    def dial(self, *, first: bool) -> Endpoint:
        try:
            stream = carrier.run(
                dial(self._relay, self.machine, self._tls.machine_certificate, self._fingerprint)
            )
        except RelayError as error:
            raise (ShutOut if error.final else Unreachable)(str(error)) from None
        return carrier.carry(stream, self._grace)._replace(tls=self._tls)
