import subprocess


def transcode():
    child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
    print("READY")
    child.wait()


transcode()
