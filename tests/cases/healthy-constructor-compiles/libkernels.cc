#include <cstdio>
#include <cstdlib>
#include <pthread.h>

static int compile_kernels()
{
    FILE *compiler = popen("touch compiling; for i in $(seq 12); do sleep 5; echo $i; done", "r");
    char line[32];
    int kernels = 0;

    if (!compiler)
        abort();
    while (fgets(line, sizeof line, compiler))
        kernels++;
    pclose(compiler);
    return kernels;
}

static void *run_compiler(void *count)
{
    *static_cast<int *>(count) = compile_kernels();
    return nullptr;
}

int kernel_count;

__attribute__((constructor)) static void register_kernels()
{
    pthread_t compiler;

    pthread_create(&compiler, nullptr, run_compiler, &kernel_count);
    pthread_join(compiler, nullptr);
}
