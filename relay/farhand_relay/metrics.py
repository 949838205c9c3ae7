"""What a relay tells Prometheus. No figure names a machine or an address."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.connections = Gauge("farhand_relay_connections", "Open sockets.", registry=registry)
        self.engines = Gauge("farhand_relay_engines", "Registered engines.", registry=registry)
        self.joined = Gauge(
            "farhand_relay_joined", "Devices joined to an engine.", registry=registry
        )
        self.forwarded = Counter(
            "farhand_relay_forwarded_bytes", "Bytes passed between the ends.", registry=registry
        )
        self.requests = Counter(
            "farhand_relay_requests", "Websockets opened.", ["action"], registry=registry
        )
        self.refusals = Counter(
            "farhand_relay_refusals", "Connections turned away.", ["reason"], registry=registry
        )

    def text(self) -> str:
        return generate_latest(self._registry).decode()
