// Makes one call go wrong. The linker routes the library's calls through here (cmake/Tests.cmake).
#pragma once

#include "table/trace.h"

typedef enum Fault {
    FAULT_MEMORY, // of weft or SQLite, or for a thread
    FAULT_WRITE,  // the disk is full, under an output or a scratch file
    FAULT_READ,   // an I/O error, or no descriptor to spare
    FAULT_SHRINK, // the file about to be read loses its second half
    FAULT_CANCEL, // the user interrupts during a read
} Fault;

// Before any other use of the library.
void faults_set_up(void);

// Lets `spared` calls of that kind pass and then strikes once: the next call, or unless `anywhere`
// the next from a chain of callers that has never been struck.
void fault_arm(Fault fault, size_t spared, bool anywhere);
// The progress that FAULT_CANCEL cancels, or NULL.
void fault_aim(Progress *progress);
// Returns the number of the call that it struck, from 1, or 0.
size_t fault_disarm(void);
// Gives a shrunken file its content back.
void fault_mend(void);
// Prints the addresses of the struck call's callers, for addr2line.
void fault_print_callers(void);
// Exempts the calling thread, for the trials' own work.
void faults_pause(bool paused);

// So that small traces spill.
void cap_sorter_memory(size_t bytes);
