#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    int transitions;
} * replay;

static void run_actor(void)
{
    for (;;) {
        pthread_mutex_lock(&replay->lock);
        if (++replay->transitions == 50)
            raise(SIGKILL);
        pthread_mutex_unlock(&replay->lock);
        usleep(20000);
    }
}

__attribute__((noinline)) static void sample_batch(void)
{
    pthread_mutex_lock(&replay->lock);
    printf("%d transitions\n", replay->transitions);
    pthread_mutex_unlock(&replay->lock);
}

int main(void)
{
    pthread_mutexattr_t shared;

    replay = mmap(NULL, sizeof *replay, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&replay->lock, &shared);
    if (fork() == 0)
        run_actor();
    wait(NULL);
    puts("READY");
    fflush(stdout);
    sample_batch();
}
