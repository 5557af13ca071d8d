/* What is particular to x86-64. */
#pragma once

#include <stdint.h>

#define ELF_MACHINE 62

enum register_number {
    REGISTER_AX,
    REGISTER_DX,
    REGISTER_CX,
    REGISTER_BX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_FP,
    REGISTER_SP,
    REGISTER_R8,
    REGISTER_R12 = 12,
    REGISTER_PC = 16,
    REGISTER_COUNT,
    REGISTER_FIRST_ARGUMENT = REGISTER_DI,
};

/* Those that a callee keeps: rbx, rbp, and r12 to r15. */
#define KEPT_REGISTERS 0xf048ULL

/* As enum perf_event_x86_regs has it. */
static inline int perf_register_number(int number)
{
    static const uint8_t numbers[REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                    17, 18, 19, 20, 21, 22, 23, 8};
    return numbers[number];
}

/* The code that a saved return address stands for. */
static inline uint64_t code_address(uint64_t word)
{
    return word;
}

/* Whether the caller's stack pointer is just above the saved return address. */
#define RETURN_ADDRESS_ENDS_FRAME 1

/* How much larger than on x86-64 a pthread_mutex_t is. */
#define EXTRA_MUTEX_SIZE 0

/* What an illegal instruction is, by a pattern for its bytes; the first match counts. */
#define TRAP_INSTRUCTIONS {"0f 0b*", "ud2"}, {"0f b9*|67 0f b9*|0f ff*", "ud0 or ud1"},
#define OPTIONAL_INSTRUCTIONS                                                                      \
    {"62 *", "an AVX-512 instruction"},                                                            \
        {"c[45] *", "an instruction of the AVX family (AVX, FMA, BMI, AMX)"},                      \
        {"8f *", "an XOP instruction"},
