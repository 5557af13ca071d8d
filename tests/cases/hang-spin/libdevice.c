static volatile int done;

void wait_for_kernel_done(void)
{
    while (!done)
        __builtin_ia32_pause();
}
