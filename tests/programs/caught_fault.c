/* usage: caught_fault raise|survive. Catches its own SIGSEGV on an alternate stack. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>

#include "steps.h"

static sigjmp_buf before_fault;

/* What PyTorch and Python's faulthandler do. */
static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void carry_on(int number)
{
    siglongjmp(before_fault, 1);
}

static FRAME void first_fault(void)
{
    write_to_null();
}

int main(int argc, char **argv)
{
    static char memory[1 << 16];
    stack_t alternate = {.ss_sp = memory, .ss_size = sizeof(memory)};
    struct sigaction action = {.sa_handler = carry_on, .sa_flags = SA_ONSTACK | SA_NODEFER};

    if (argc > 1 && strcmp(argv[1], "raise") == 0)
        action.sa_handler = raise_again;
    sigaltstack(&alternate, NULL);
    sigaction(SIGSEGV, &action, NULL);
    if (sigsetjmp(before_fault, 1) == 0)
        first_fault();
    return 0;
}
