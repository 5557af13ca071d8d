/* Only AMD's processors of 2011 to 2015 have both FMA4 and XOP. */
void gemm_kernel_fma4(void)
{
    __asm__ volatile("vfmaddps %xmm0, %xmm1, %xmm2, %xmm3");
    __asm__ volatile("vprotd $1, %xmm0, %xmm1");
}
