/* Runs a command and dies of the signal that killed it, with a second thread as a Go program has.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void *rest(void *nothing)
{
    pause();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, rest, NULL);
    if (fork() == 0)
        return execv(argv[1], argv + 1);
    int status;
    wait(&status);
    return raise(WTERMSIG(status));
}
