"""A network between a store's client and PostgreSQL, which can be broken."""

import asyncio
import ctypes
import socket
import struct
from contextlib import asynccontextmanager, suppress

from sqlalchemy import make_url

_SO_ATTACH_FILTER = 26
# A socket filter of one instruction: keep no byte of any packet.
_DROP_ALL = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))


class Relay:
    """`cuts` is given all that a client has sent. True ends that connection once the server has acted on it."""

    def __init__(self, address):
        self.url = None
        self.flowing = asyncio.Event()
        self.flowing.set()
        self.cuts = lambda sent: False
        self.clients = []
        self._target = make_url(address)

    def unplug(self):
        """The packets of open connections vanish unacknowledged, as with a cut cable. Linux only."""
        program = struct.pack("HP", 1, ctypes.addressof(_DROP_ALL))
        for client in self.clients:
            client.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
        self.flowing.clear()

    async def serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection(self._target.host, self._target.port)
        sent = bytearray()

        async def copy(reader, writer):
            with suppress(ConnectionError):
                while content := await reader.read(2**16):
                    await self.flowing.wait()
                    if writer is to_server:
                        sent.extend(content)
                    elif self.cuts(sent):
                        break
                    writer.write(content)
            to_client.close()
            to_server.close()

        self.clients.append(to_client)
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))
        self.clients.remove(to_client)


@asynccontextmanager
async def relayed(address):
    relay = Relay(address)
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as server:
        here = make_url(address).set(host="127.0.0.1", port=server.sockets[0].getsockname()[1])
        relay.url = here.update_query_dict({"sslmode": "disable"}).render_as_string(hide_password=False)
        try:
            yield relay
        finally:
            relay.flowing.set()
            for client in relay.clients:
                client.close()
            while relay.clients:
                await asyncio.sleep(0.01)
