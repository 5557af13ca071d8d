#include <pthread.h>
#include <semaphore.h>

typedef void (*work_function)(void);

static sem_t submitted, finished;
static work_function next;

static void *serve(void *unused)
{
    for (;;) {
        sem_wait(&submitted);
        next();
        sem_post(&finished);
    }
    return unused;
}

void start(void)
{
    pthread_t thread;
    sem_init(&submitted, 0, 0);
    sem_init(&finished, 0, 0);
    pthread_create(&thread, NULL, serve, NULL);
}

void run_and_wait(work_function work)
{
    next = work;
    sem_post(&submitted);
    sem_wait(&finished);
}
