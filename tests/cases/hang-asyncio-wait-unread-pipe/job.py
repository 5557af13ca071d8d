import asyncio
import sys

TRIAL = "for step in range(200000): print('step', step, 'loss 0.25')"


async def run_trial():
    trial = await asyncio.create_subprocess_exec(
        sys.executable, "-c", TRIAL, stdout=asyncio.subprocess.PIPE)
    print("READY", flush=True)
    await trial.wait()
    return await trial.stdout.read()


asyncio.run(run_trial())
