import asyncio
import time

from serving import Engine


def execute_model(request):
    if request == "long":
        print("READY", flush=True)
        for _ in range(10 ** 6):
            sum(range(10 ** 6))
            time.sleep(0.2)
    return True


asyncio.run(Engine(execute_model).serve("short", "long"))
