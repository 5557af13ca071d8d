/* Only AMD's processors of 2011 to 2015 have XOP, and so this vprotd. */
void gemm_kernel_fma4(void)
{
    __asm__ volatile(".byte 0x8f, 0xe8, 0x78, 0xc2, 0xc8, 0x01, 0x90, 0x90");
}
