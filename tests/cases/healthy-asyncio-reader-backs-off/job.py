import asyncio
import subprocess
import threading

RETRIES = 200


async def upload(stream):
    stream.read(65536)
    print("READY", flush=True)
    for _ in range(RETRIES):
        await asyncio.sleep(1)
    stream.read()


packer = subprocess.Popen(["head", "-c", "4M", "/dev/zero"], stdout=subprocess.PIPE)
threading.Thread(target=asyncio.run, args=[upload(packer.stdout)]).start()
assert packer.wait() == 0
