"""Wires the stack together, and runs it until SIGTERM or SIGINT."""

import asyncio
import logging
import signal
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import uvloop
from aiohttp import web

from . import StackError, emulators, options
from .clock import Clock
from .control import PREFIX, Control
from .deployment import Deployment
from .dynamo import Dynamo
from .functions import Platform, Pool
from .gateway import Gateway
from .plumbing import authority, bind, serving
from .provision import provision
from .proxy import Proxy
from .template import Template
from .triggers import Triggers
from .usage import Usage


async def _serve(given: options.Options, resources: AsyncExitStack, tasks: asyncio.TaskGroup) -> None:
    try:
        api_socket, aws_socket = bind(*given.listen), bind()
    except OSError as error:
        raise StackError(f"cannot listen on port {given.listen[1]}: {error.strerror}") from error
    api_url, aws_url = f"http://{authority(api_socket)}", f"http://{authority(aws_socket)}"
    deployment = Deployment(Template(given.template, given.parameters, api_url, aws_url))
    usage = Usage()
    platform = Platform(tasks, usage, given.binaries, {"AWS_ENDPOINT_URL": aws_url} | given.environment)
    pools = {function.binary: Pool(function, platform) for function in deployment.functions}

    folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="waitpoint-stack-")))
    services = await resources.enter_async_context(emulators.running(tasks, folder, aws_socket.getsockname()[1]))
    await provision(services, deployment)
    triggers = Triggers(tasks, deployment, services, Clock(given.clock_file))
    dynamo = Dynamo(services, deployment.tables, usage, triggers.notice_write)
    proxy = Proxy(services, dynamo, platform, pools.values(), triggers.notice_send)
    await resources.enter_async_context(serving(aws_socket, proxy.handle))
    for pool in pools.values():
        await triggers.start(pool)

    gateway = Gateway(deployment.routes, pools)
    control = Control(aws_url, deployment, pools, triggers, dynamo, proxy, usage)

    async def handle(request: web.BaseRequest) -> web.Response:
        return await (control if request.raw_path.startswith(PREFIX) else gateway).handle(request)

    await resources.enter_async_context(serving(api_socket, handle))
    print(f"export WAITPOINT_URL={api_url}", flush=True)
    if given.new_admin_key:
        print(f"export WAITPOINT_KEY={given.new_admin_key}", flush=True)
    await asyncio.Future()


async def _run(given: options.Options) -> None:
    # The tasks, which own the sandboxes, end before the services that they use.
    async with AsyncExitStack() as resources, asyncio.TaskGroup() as tasks:
        await _serve(given, resources, tasks)


async def _run_until_signalled(given: options.Options) -> None:
    running = asyncio.create_task(_run(given))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # A second signal must not interrupt the cleaning up.
        asyncio.get_running_loop().add_signal_handler(number, lambda: running.cancelling() or running.cancel())
    await asyncio.wait([running])
    if not running.cancelled():
        running.result()


def main() -> int:
    logging.basicConfig(format="stack: %(message)s")
    status = 0
    try:
        uvloop.run(_run_until_signalled(options.parse()))
    except* StackError as failures:
        logging.error("%s", failures.exceptions[0])
        status = 1
    return status


sys.exit(main())
