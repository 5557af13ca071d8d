import torch


def read_loss(loss):
    return loss.item()


table = torch.nn.Embedding(10, 1).cuda()
read_loss(table(torch.tensor([10], device="cuda")))
