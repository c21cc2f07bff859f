// Linked into network.cpp, it turns that program's marks into LTTng-UST tracepoints.
#if __has_include(<lttng/tracef.h>)
#include <lttng/tracef.h>

void mark(const char *what, int number) {
    lttng_ust_tracef("%s %d", what, number);
}
#endif
