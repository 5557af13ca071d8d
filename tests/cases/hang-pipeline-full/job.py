from subprocess import PIPE, Popen


def normalize_corpus(text):
    lower = Popen(["tr", "A-Z", "a-z"], stdin=PIPE, stdout=PIPE)
    trim = Popen(["cut", "-c", "1-80"], stdin=lower.stdout, stdout=PIPE)
    lower.stdout.close()
    print("READY")
    lower.stdin.write(text)
    lower.stdin.close()
    return trim.stdout.read()


normalize_corpus(b"One Line Of The Corpus\n" * 400000)
