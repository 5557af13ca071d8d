from torch.utils.file_baton import FileBaton


def build_fused_op():
    baton = FileBaton("lock")
    if not baton.try_acquire():
        print("READY")
        baton.wait()


build_fused_op()
