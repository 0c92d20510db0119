"""Upgraded connections, as `kubectl exec` and `port-forward` use: bytes are relayed, whatever the protocol."""

import asyncio
from typing import cast

_END_OF_HEAD = b"\r\n\r\n"


class _End(asyncio.Protocol):
    """Takes over a transport from aiohttp, and writes what arrives on it to the other transport."""

    def __init__(self, own: asyncio.Transport, other: asyncio.Transport) -> None:
        self.relaying = False
        self.closed = asyncio.Event()
        self._other = other
        self._former = cast(asyncio.Protocol, own.get_protocol())
        own.set_protocol(self)

    def data_received(self, data: bytes) -> None:
        if self.relaying:
            self._other.write(data)

    def pause_writing(self) -> None:
        if not self._other.is_closing():
            self._other.pause_reading()

    def resume_writing(self) -> None:
        if not self._other.is_closing():
            self._other.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        self._other.close()
        self.closed.set()
        self._former.connection_lost(error)


class _ServerEnd(_End):
    """Lets the tool's bytes through only once the server has switched protocols.

    After a refusal the connection still speaks HTTP, and a further request on it would pass unrecorded.
    """

    def __init__(self, own: asyncio.Transport, other: asyncio.Transport, tool: _End) -> None:
        super().__init__(own, other)
        self._tool = tool
        self._head = b""

    def data_received(self, data: bytes) -> None:
        if not self.relaying:
            self._head += data
            head, complete, rest = self._head.partition(_END_OF_HEAD)
            if not complete:
                return
            self.relaying, self._tool.relaying = True, head.split()[1:2] == [b"101"]
            data = head + (b"" if self._tool.relaying else b"\r\nConnection: close") + _END_OF_HEAD + rest
        super().data_received(data)


async def splice(tool: asyncio.Transport, server: asyncio.Transport) -> None:
    """Relay between the two until either closes. The request has been sent, and its response is still to come."""
    tool_end = _End(tool, server)
    _ServerEnd(server, tool, tool_end)
    await tool_end.closed.wait()
