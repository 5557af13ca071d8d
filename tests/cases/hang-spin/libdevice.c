static volatile int done;

void wait_for_kernel_done(void)
{
    while (!done)
        continue;
}
