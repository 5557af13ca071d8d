import subprocess
import threading

helper = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def feed():
    while not threading.Event().wait(120):
        helper.stdin.write(b"status\n")


threading.Thread(target=feed, daemon=True).start()
print("READY")
for line in helper.stdout:
    print(line)
