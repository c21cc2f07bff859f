// Linked with network.cpp, it turns that program's marks into LTTng-UST tracepoints.
#include <lttng/tracef.h>

extern "C" void mark(const char *what, int number) {
    lttng_ust_tracef("%s %d", what, number);
}
