import ctypes

vocab = ctypes.CDLL("./libvocab.so")


def extend_vocabulary():
    vocab.vocab_add(7)


print("READY")
extend_vocabulary()
