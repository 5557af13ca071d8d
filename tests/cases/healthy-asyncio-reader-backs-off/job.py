import asyncio
import subprocess
import threading

RETRY_AFTER_S = 100


async def upload(stream):
    stream.read(65536)
    print("READY", flush=True)
    await asyncio.sleep(RETRY_AFTER_S)
    stream.read()


packer = subprocess.Popen(["head", "-c", "4M", "/dev/zero"], stdout=subprocess.PIPE)
threading.Thread(target=asyncio.run, args=[upload(packer.stdout)]).start()
assert packer.wait() == 0
