import grpc
from startup import wait_for_port


def train():
    rollout = grpc.insecure_channel("127.0.0.1:29108").unary_unary("/rl.Worker/Rollout")
    for step in range(100):
        batch_size = 2 if step < 4 else 8
        calls = [rollout.future(b"prompt") for _ in range(batch_size)]
        if step == 4:
            print("READY")
        print(f"step {step}:", [call.result() for call in calls])


wait_for_port(29108)
train()
