import asyncio
import sys

from serving import Engine


class WithTools(Engine):
    async def generate(self, request, writer):
        helper = await asyncio.create_subprocess_exec(sys.executable, "-c", "raise SystemExit(1)")
        await helper.wait()
        tool = await asyncio.create_subprocess_exec("sleep", "3600")
        print("READY", flush=True)
        await tool.wait()


asyncio.run(WithTools(lambda request: True).serve("download"))
