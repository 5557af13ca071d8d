/* What is particular to arm64. */
#pragma once

#include <stdint.h>

#define ELF_MACHINE 183

/* x0 to x30 have their own numbers. */
enum register_number {
    REGISTER_FIRST_ARGUMENT,
    REGISTER_FP = 29,
    REGISTER_LINK,
    REGISTER_SP,
    REGISTER_PC,
    REGISTER_COUNT,
};

/* Those that a callee keeps: x19 to x29. */
#define KEPT_REGISTERS 0x3ff80000ULL

static inline int perf_register_number(int number)
{
    return number;
}

/* The code that a saved return address stands for. Pointer authentication signs the top bits. */
static inline uint64_t code_address(uint64_t word)
{
    return word & ((1ULL << 48) - 1);
}

/* A function may save it anywhere in its frame. */
#define RETURN_ADDRESS_ENDS_FRAME 0

/* How much larger than on x86-64 a pthread_mutex_t is. */
#define EXTRA_MUTEX_SIZE 8

/* What an illegal instruction is, by a pattern for its bytes; the first match counts. */
#define TRAP_INSTRUCTIONS {"?? ?? 00 00*", "udf"},
#define OPTIONAL_INSTRUCTIONS {"?? ?? ?? [02468ace][45]*", "an SVE instruction"},

/* System calls that arm64 never had. No thread is in one of these. */
enum {
    SYS_access = -100,
    SYS_epoll_wait,
    SYS_lstat,
    SYS_mkdir,
    SYS_open,
    SYS_pause,
    SYS_poll,
    SYS_readlink,
    SYS_rename,
    SYS_rmdir,
    SYS_select,
    SYS_stat,
    SYS_unlink,
    SYS_vfork,
};
