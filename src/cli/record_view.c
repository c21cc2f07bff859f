// --view: `weft view --follow` as a child, so that indexing never holds up the recording.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/record.h"
#include "cli/watch.h"

void start_viewer(Recorder *recorder) {
    char *words[] = {"weft", "view", "--follow", "--", (char *)recorder->options.path, NULL};
    posix_spawnattr_t attributes;
    sigset_t none, ending;
    sigemptyset(&none);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ending);
    // In a group of its own, it gets none of the signals meant for the program.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    int failure =
        posix_spawn(&recorder->viewer, "/proc/self/exe", NULL, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        say("cannot start the viewer: %s", strerror(failure));
}

void end_viewer(Recorder *recorder, const sigset_t *awaited) {
    if (!recorder->viewer)
        return;
    if (awaited)
        say("the recording has ended; Ctrl-C closes the viewer");
    while (waitpid(recorder->viewer, NULL, WNOHANG) == 0) {
        int number = awaited ? sigwaitinfo(awaited, NULL) : SIGTERM;
        if (number < 0 || number == SIGCHLD)
            continue;
        kill(recorder->viewer, SIGTERM);
        waitpid(recorder->viewer, NULL, 0);
    }
    recorder->viewer = 0;
}
