import time

import requests
from startup import wait_for_port


def sample_completions(session, prompts):
    return session.post("http://127.0.0.1:29105/generate", json=prompts).json()


def train():
    session = requests.Session()
    for step in range(100):
        prompts = [f"question {step}.{index}" for index in range(4)]
        if step == 6:
            prompts[1] *= 100
            print("READY")
        completions = sample_completions(session, prompts)
        time.sleep(0.1)
        print(f"step {step}: {len(completions)} completions")


wait_for_port(29105)
train()
