// The least that any reader of a folder must do: lists it, then opens, reads and closes each file
// on every processor. Prints the number of bytes.
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/vec.h"
#include "table/trace.h"

#define FILES_PER_CLAIM 256
#define MAX_THREADS 32

typedef struct Name {
    char text[32];
} Name;

static const char *folder;
static VEC(Name) names;
static atomic_size_t claimed, total;

static void *read_claimed(void *unused) {
    char bytes[4096];
    int folder_fd = open(folder, O_PATH);
    size_t sum = 0;
    for (size_t first; (first = atomic_fetch_add(&claimed, FILES_PER_CLAIM)) < names.count;) {
        for (size_t i = first; i < MIN(first + FILES_PER_CLAIM, names.count); i++) {
            int fd = openat(folder_fd, names.items[i].text, O_RDONLY);
            ssize_t got = pread(fd, bytes, sizeof bytes, 0);
            if (got < 0) {
                perror(names.items[i].text);
                exit(1);
            }
            sum += (size_t)got;
            close(fd);
        }
    }
    total += sum;
    return unused;
}

int main(int count, char **arguments) {
    DIR *listing = count == 2 ? opendir(folder = arguments[1]) : NULL;
    if (!listing) {
        fputs("Usage: read_files FOLDER\n", stderr);
        return 2;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        Name name = {0};
        memcpy(name.text, entry->d_name, strnlen(entry->d_name, sizeof name.text - 1));
        if (name.text[0] != '.' && !vec_push(&names, name))
            return 1;
    }
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started < MIN(processor_count(), MAX_THREADS) &&
           pthread_create(&threads[started], NULL, read_claimed, NULL) == 0)
        started++;
    while (started)
        pthread_join(threads[--started], NULL);
    printf("%zu\n", (size_t)total);
    return 0;
}
