"""A job's ranks, with no launcher."""
import multiprocessing


def fork_ranks(run_rank, count):
    ranks = [multiprocessing.get_context("fork").Process(target=run_rank, args=[rank])
             for rank in range(count)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
