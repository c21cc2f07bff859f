/*
 * Makes a driver or runtime a source of Arm NN's external profiling protocol, for `weft record`
 * or gatord to receive, or to write straight to a file.
 *
 * Create a sender, register its counters, give it one destination, then send captures. Packets
 * gather in a buffer and leave when it is full, and on flush, poll and close. A call that fails
 * has queued nothing, so the stream never holds half a packet.
 *
 * Errors are as in weft.h. An invalid name or uid is WEFT_ERROR_ARGUMENT, no room in the buffer is
 * WEFT_ERROR_FULL, and a destination that has failed is WEFT_ERROR_IO from then on.
 * A sender belongs to one thread at a time. It starts no thread, and a socket raises no SIGPIPE.
 *
 * In each struct, set `size` to its sizeof and leave zero whatever should keep its default.
 * Strings are copied.
 */
#ifndef WEFT_ARMNN_H
#define WEFT_ARMNN_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_armnn weft_armnn;

typedef enum weft_armnn_layout {
    WEFT_ARMNN_LAYOUT_20_05 = 0, /* and every later release; the only one that gatord reads */
    WEFT_ARMNN_LAYOUT_20_02 = 1, /* and 19.11 */
} weft_armnn_layout;

typedef struct weft_armnn_options {
    size_t size;
    weft_armnn_layout layout;     /* of the counter directory */
    uint32_t pid;                 /* by default the caller's */
    const char *process_name;     /* by default the caller's */
    const char *info;             /* by default "weft" */
    const char *software_version; /* by default weft's */
    const char *hardware_version;
    size_t max_packet_size; /* with its header; by default 4096, as in Arm NN */
    size_t buffer_size;     /* by default 64 KiB, and never less than a packet */
    int wait_ms; /* for room in a socket before WEFT_ERROR_FULL; by default none, and -1 for ever */
} weft_armnn_options;

/* `options` may be NULL. */
WEFT_API weft_status weft_armnn_create(const weft_armnn_options *options, weft_armnn **sender,
                                       weft_error *error);
/*
 * Sends what is queued, waiting at least a second for room, and frees the sender whatever the
 * outcome. Accepts NULL.
 */
WEFT_API weft_status weft_armnn_close(weft_armnn *sender, weft_error *error);

/*
 * The directory. It lists records in the order of registration. The caller chooses the uids: those
 * of devices and counter sets are not 0, which stands for none. An identifier has only letters,
 * digits and _; other text is 7-bit ASCII. Names are not empty.
 */

WEFT_API weft_status weft_armnn_add_device(weft_armnn *sender, uint16_t uid, const char *name,
                                           uint16_t cores, weft_error *error);
/* `count` says how many of its counters can be on at once. */
WEFT_API weft_status weft_armnn_add_counter_set(weft_armnn *sender, uint16_t uid,
                                                const char *identifier, uint16_t count,
                                                weft_error *error);
/* Only the layout of 20.02 sends a category's device and counter set. */
WEFT_API weft_status weft_armnn_add_category(weft_armnn *sender, const char *identifier,
                                             uint16_t device, uint16_t counter_set,
                                             weft_error *error);

typedef struct weft_armnn_counter {
    size_t size;
    const char *category;
    const char *name;
    const char *description; /* by default the name */
    const char *units;       /* an identifier; by default none */
    double multiplier;       /* by default 1 */
    uint16_t uid;            /* of its first core; the others follow */
    uint16_t cores;          /* by default its device's, or one */
    uint16_t device, counter_set;
    bool is_absolute; /* by default a sample is the change since the one before */
    bool is_stepped;  /* by default a plot joins samples with slopes */
} weft_armnn_counter;

WEFT_API weft_status weft_armnn_add_counter(weft_armnn *sender, const weft_armnn_counter *counter,
                                            weft_error *error);

/* Destinations. After a failure to open one, another may be tried. */

/* Creates or empties the file. The caller sends the metadata and the directory. */
WEFT_API weft_status weft_armnn_open_file(weft_armnn *sender, const char *path, weft_error *error);
/* Uses a duplicate of a connected stream socket. The caller sends the metadata, then polls. */
WEFT_API weft_status weft_armnn_open_socket(weft_armnn *sender, int socket, weft_error *error);
/*
 * Connects to a tool on Arm NN's socket, sends the metadata, waits up to `timeout_ms` for the
 * acknowledgement and sends the directory. WEFT_ERROR_IO if no tool listens or answers.
 */
WEFT_API weft_status weft_armnn_connect(weft_armnn *sender, int timeout_ms, weft_error *error);

/* Packets. Times are nanoseconds on any one clock; CLOCK_MONOTONIC is the usual one. */

typedef struct weft_armnn_sample {
    uint16_t uid;
    uint32_t value; /* before the multiplier */
} weft_armnn_sample;

typedef enum weft_armnn_job_phase {
    WEFT_ARMNN_BEFORE_JOB = 0,
    WEFT_ARMNN_AFTER_JOB = 1,
} weft_armnn_job_phase;

WEFT_API weft_status weft_armnn_send_metadata(weft_armnn *sender, weft_error *error);
WEFT_API weft_status weft_armnn_send_directory(weft_armnn *sender, weft_error *error);
WEFT_API weft_status weft_armnn_send_selection(weft_armnn *sender, uint32_t period_us,
                                               const uint16_t *uids, size_t count,
                                               weft_error *error);
WEFT_API weft_status weft_armnn_send_job_selection(weft_armnn *sender, uint64_t job,
                                                   const uint16_t *uids, size_t count,
                                                   weft_error *error);
WEFT_API weft_status weft_armnn_send_capture(weft_armnn *sender, uint64_t ns,
                                             const weft_armnn_sample *samples, size_t count,
                                             weft_error *error);
WEFT_API weft_status weft_armnn_send_job_capture(weft_armnn *sender, weft_armnn_job_phase phase,
                                                 uint64_t ns, uint64_t job,
                                                 const weft_armnn_sample *samples, size_t count,
                                                 weft_error *error);
/* WEFT_ERROR_FULL if packets are still queued after `wait_ms`; none of them is lost. */
WEFT_API weft_status weft_armnn_flush(weft_armnn *sender, weft_error *error);

/*
 * Sends what is queued and answers the tool: with the directory when it acknowledges or asks, and
 * to a selection with those of its uids that exist. Returns once it has answered a command, or
 * after `timeout_ms`, which is -1 for ever. With a file it only sends.
 */
WEFT_API weft_status weft_armnn_poll(weft_armnn *sender, int timeout_ms, weft_error *error);

/*
 * The latest selection that was sent, by the caller or in answer to the tool. Each returns the
 * number of uids, which are valid until the next poll or selection.
 */
WEFT_API size_t weft_armnn_selection(const weft_armnn *sender, uint32_t *period_us,
                                     const uint16_t **uids);
WEFT_API size_t weft_armnn_job_selection(const weft_armnn *sender, uint64_t *job,
                                         const uint16_t **uids);

#ifdef __cplusplus
}
#endif

#endif
