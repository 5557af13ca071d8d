import time

import grpc
from startup import wait_for_port

wait_for_port(29208)
generate = grpc.insecure_channel("127.0.0.1:29208").unary_stream("/llm.Engine/Generate")
for _ in range(5):
    print(len(list(generate(b"short question"))), "tokens")
print("READY")
for _ in range(20):
    document = generate(b"x" * 240_000)
    time.sleep(0.5)
    question = generate(b"short question")
    print(len(list(document)), "and", len(list(question)), "tokens")
