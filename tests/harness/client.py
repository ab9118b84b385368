"""The official MCP client, made blocking, on a wire that checks what it carries."""

import asyncio
import functools
import math
from contextlib import ExitStack, asynccontextmanager

import anyio
import httpx2
import mcp
import mcp_types
from anyio.from_thread import start_blocking_portal
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.shared.message import SessionMessage

from harness.support import PATIENCE
from harness.wire import Reply, RpcError, ToolCaller


def plain(model):
    return model.model_dump(by_alias=True, exclude_unset=True, mode="json")


@asynccontextmanager
async def transport_over(wire):
    loop = asyncio.get_running_loop()
    to_client, incoming = anyio.create_memory_object_stream(math.inf)
    outgoing, from_client = anyio.create_memory_object_stream(math.inf)

    def deliver(message):
        if message is None:
            to_client.close()
        else:
            parsed = mcp_types.jsonrpc_message_adapter.validate_python(message)
            to_client.send_nowait(SessionMessage(parsed))

    async def pump():
        async for sent in from_client:
            wire.write(plain(sent.message))

    wire.forward = lambda message: loop.call_soon_threadsafe(deliver, message)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(pump)
        try:
            yield incoming, outgoing
        finally:
            wire.forward = lambda message: None
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def http_transport(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


class Client(ToolCaller):
    def __init__(self, transport, wire=None, **options):
        self.wire = wire
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        client = mcp.Client(transport, read_timeout_seconds=PATIENCE, **options)
        self.official = self._stack.enter_context(self._portal.wrap_async_context_manager(client))

    def sdk(self, method, /, *args, **kwargs):
        try:
            call = functools.partial(getattr(self.official, method), *args, **kwargs)
            return plain(self._portal.call(call))
        except MCPError as error:
            stderr = self.wire.stderr if self.wire and self.wire.process.poll() else ""
            raise RpcError(error.code, error.message + stderr, error.data) from None
        finally:
            if self.wire:
                self.wire.raise_faults()

    def reply(self, tool, /, **arguments):
        return Reply.of(self.sdk("call_tool", tool, arguments))

    def tools(self):
        return {tool["name"]: tool for tool in self.sdk("list_tools")["tools"]}

    def read(self, uri):
        return self.sdk("read_resource", uri)["contents"][0]["text"]

    def prompt(self, name, /, **arguments):
        return self.sdk("get_prompt", name, arguments)["messages"][0]["content"]["text"]

    def close(self):
        self._stack.close()
        if self.wire:
            self.wire.close()
