"""Routes a copy's addresses. One server on 127.0.0.1 answers for every Pod that runs."""

from ipaddress import IPv4Network

from aiohttp import web

from cockpit.lab.net.addresses import LOOPBACK, LabMachine
from cockpit.lab.net.network import Destination, Host, Network


class CopyNetwork(Network):
    def __init__(self) -> None:
        super().__init__()
        self.hosts = {}
        self._nodes_of_pods: dict[str, str] = {}  # by address
        self._port: int | None = None

    async def serve(self) -> None:
        async def answer(_: web.BaseRequest) -> web.Response:
            return web.json_response({"version": "stand-in"})

        runner = web.ServerRunner(web.Server(answer, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, LOOPBACK, 0).start()
        self._port = runner.addresses[0][1]

    def add_host(self, name: str, powered: bool) -> None:
        self.hosts[name] = Host(LabMachine(name, "", IPv4Network("192.0.2.0/32")), lambda: self.on_change())
        self.hosts[name].set_power(powered)

    def attach(self, address: str, node: str) -> None:
        self._nodes_of_pods[address] = node

    def detach(self, address: str) -> None:
        if self._nodes_of_pods.pop(address, None):
            self.on_change()

    def route(self, address: str, port: int) -> Destination:
        host = self.hosts.get(self._nodes_of_pods.get(address, ""))
        return Destination(host, self._port) if host else Destination()
