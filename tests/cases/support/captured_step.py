"""A layer and its all_reduce as a CUDA graph. A replay moves no counter of PyTorch or NCCL."""
import torch
import torch.distributed as dist

import gpu_job


class CapturedStep:
    def __init__(self):
        self._layer = torch.nn.Linear(64, 64).cuda()
        self._batch = torch.ones(8, 64, device="cuda")
        self._graph = torch.cuda.CUDAGraph()
        # NCCL connects at its first collective, which it cannot do in a capture.
        self._run()
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._output = self._run()

    @torch.no_grad()
    def _run(self):
        gpu_job.launch()
        output = self._layer(self._batch)
        dist.all_reduce(output)
        return output

    def replay(self):
        self._graph.replay()
        return self._output[0, 0].item()
