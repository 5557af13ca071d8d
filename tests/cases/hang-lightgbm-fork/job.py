import multiprocessing

import lightgbm
import numpy


def fit_fold(seed):
    features = numpy.random.default_rng(seed).normal(size=(3000, 12))
    dataset = lightgbm.Dataset(features, features[:, 0] + features[:, 1])
    lightgbm.train({"verbose": -1, "num_threads": 2}, dataset, 3)


def cross_validate():
    fit_fold(0)
    child = multiprocessing.get_context("fork").Process(target=fit_fold, args=(1,))
    child.start()
    print("READY")
    child.join()


cross_validate()
