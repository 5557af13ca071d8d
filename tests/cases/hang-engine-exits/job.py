import asyncio
import sys
import time

from serving import Engine


def execute_model(request):
    if request == "long":
        print("READY", flush=True)
        time.sleep(2)
        sys.exit()
    return True


asyncio.run(Engine(execute_model).serve("short", "long"))
