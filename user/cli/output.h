/* Where a command's data goes: -o FILE, opened as the user who called sudo. */
#ifndef JITSNOOP_OUTPUT_H
#define JITSNOOP_OUTPUT_H

#include <stdio.h>

struct output {
	FILE *file;
	char *path;
	char *temporary; /* takes the place of `path` when published */
};

/* A nullptr path or "-" is standard output. An existing file stays whole until output_publish(). */
int output_open(struct output *output, const char *path);
/* A new file in $TMPDIR, named in `temporary`, for a launched command's output. */
int output_open_log(struct output *log);
/* The file stays if there is something in it, and standard error says where. */
void output_close_log(struct output *log);
/* For a command that writes as it goes: flushes, and puts the file under its name. */
int output_publish(struct output *output);
/* Publishes and closes. */
int output_close(struct output *output);
/* Closes, and leaves an existing file as it was unless ours is published. */
void output_discard(struct output *output);

#endif
