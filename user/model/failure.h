/* The words that go with a negative errno: what failed, on what, and what to try. */
#ifndef JITSNOOP_FAILURE_H
#define JITSNOOP_FAILURE_H

/* Keeps the message for this thread and returns `error`. The command prints it, once. */
int fail(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The last message. It may be an argument of the next fail(). */
const char *failure(void);

#endif
