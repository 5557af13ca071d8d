import subprocess
import threading

UPLOAD_WINDOW_OPENS_IN = 60


def upload_archive(stream):
    subprocess.run(["cksum"], stdin=stream, stdout=subprocess.DEVNULL, check=True)


def archive_checkpoint():
    packer = subprocess.Popen(["head", "-c", "4M", "/dev/zero"], stdout=subprocess.PIPE)
    uploader = threading.Timer(UPLOAD_WINDOW_OPENS_IN, upload_archive, [packer.stdout])
    uploader.start()
    print("READY", flush=True)
    assert packer.wait() == 0
    uploader.join()


archive_checkpoint()
