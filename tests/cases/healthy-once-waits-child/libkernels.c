#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;

static void fetch_kernels(void)
{
    puts("READY");
    fflush(stdout);
    if (system("sleep 3600") != 0)
        exit(1);
}

static void *use_kernels(void *unused)
{
    pthread_once(&once, fetch_kernels);
    return unused;
}

int run(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, use_kernels, NULL);
    use_kernels(NULL);
    return pthread_join(thread, NULL);
}
