// Writes a clip's frames to stdout. Clip 3 is damaged, and gives a warning for each packet.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static const char frames[256];

    if (argc > 1 && atoi(argv[1]) == 3)
        for (int packet = 0; packet < 100000; packet++)
            fprintf(stderr, "packet %d: invalid unit size, skipping\n", packet);
    fwrite(frames, 1, sizeof frames, stdout);
    return 0;
}
