import mmap

SIZE = 4 << 20


def collate_into_shm():
    with open("/dev/shm/batch_0", "w+b") as file:
        file.truncate(SIZE)
        mmap.mmap(file.fileno(), SIZE).write(bytes(SIZE))


collate_into_shm()
