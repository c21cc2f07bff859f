// `weft record armnn`: one thread that accepts programs and copies their packets to disk.
//
// Arm NN 20.08 aborts if its socket is closed or a command arrives in pieces, and every release
// drops packets if they are not taken at once. So a connection is always read to its end, even when
// nothing more of it can be kept, and nothing here waits for anything but the disk.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "cli/command.h"
#include "formats/armnn/clocks.h"
#include "formats/armnn/directory.h"

typedef struct RecordOptions {
    const char *path;        // of the first capture; NULL to keep nothing
    VEC(weft_text) counters; // names, categories or uids; all if there is none
    bool no_counters, lists, starts_timeline, any_user, views;
    uint32_t period_us;
    char **program; // ends with NULL; NULL to wait for one started elsewhere
} RecordOptions;

// The files of one connection.
typedef struct Recording {
    char *path, *clocks_path;
    int fd, clocks_fd;
    uint64_t size;
    int64_t lags[HOST_CLOCK_COUNT]; // the least time from a sample's stamp to its arrival
    HostClock seen_clock;
    int64_t next_reading_ns;
} Recording;

typedef struct Connection {
    int fd;
    bool is_discarding; // it is read only so that the program carries on
    bool is_stranger;
    Buffer received; // less than a packet, between reads
    Buffer first_packet;
    Metadata metadata;       // points into that
    uint64_t directory_hash; // of the latest
    bool has_directory, has_timeline;
    uint64_t packets;
    Recording recording; // `path` is NULL if there is none
} Connection;

typedef struct Recorder {
    RecordOptions options;
    Sink first_file; // opened before the program starts, and named only when something connects
    Sink *out;
    size_t streams;
    pid_t viewer; // 0 if none is running
    bool failed;  // something could not be kept, and the user has been told
} Recorder;

// Runs until the program has ended and every connection has closed, or until a signal says stop.
bool record_programs(Recorder *recorder, int *exit_status, weft_error *error);

// Takes what has arrived. False once the other end has closed.
bool connection_read(Recorder *recorder, Connection *connection);
// Completes its files and says what they hold; whatever else it sends is discarded.
void connection_finish(Recorder *recorder, Connection *connection);

// Once the first capture has its name. From then on that file only grows, by whole packets.
void start_viewer(Recorder *recorder);
// With `awaited`, which are blocked and include SIGCHLD, it first waits for a signal to stop.
void end_viewer(Recorder *recorder, const sigset_t *awaited);

// Appends the uids that the options choose, and says which choices match nothing.
void choose_counters(const RecordOptions *options, const Directory *directory, Encoder to);
bool list_counters(const Directory *directory, Sink *out, weft_error *error);

// `first_packet` is the stream's metadata.
bool recording_open(Recorder *recorder, Recording *recording, weft_text first_packet, uint32_t pid,
                    weft_error *error);
// After a failure the file ends with the last packet of the call before.
bool recording_add(Recording *recording, weft_text packets, weft_error *error);
// Learns from a sample that has just arrived which clock the program uses.
void recording_saw_time(Recording *recording, uint64_t ts);
bool recording_note_clocks(Recording *recording, bool even_if_recent, weft_error *error);
void recording_close(Recording *recording);
