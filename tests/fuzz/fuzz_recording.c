/* Any bytes as a recording. What loads goes through every view, and loads again once saved. */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/findings.h"
#include "model/recording.h"
#include "view/diff.h"
#include "view/pprof.h"
#include "view/text.h"

static int load(int fd, size_t times, struct snapshot **snapshot)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return recording_load((const char *[]){path, path}, times, snapshot);
}

static void show(struct snapshot *snapshot, FILE *nowhere)
{
	FILE *saved = fdopen(memfd_create("saved", 0), "w");
	struct snapshot *twice;
	int error;

	assert(saved);
	findings_update(snapshot);
	text_report(snapshot, nowhere);
	pprof_write(snapshot, nowhere);
	recording_write(snapshot, saved, true);
	error = load(fileno(saved), 2, &twice);
	assert(!error);
	diff_print(snapshot, twice, 10, nowhere);
	snapshot_free(twice);
	fclose(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *nowhere;
	int fd = memfd_create("recording", 0);
	struct snapshot *snapshot;

	if (!nowhere)
		nowhere = fopen("/dev/null", "w");
	if (write(fd, data, size) == (ssize_t)size && !load(fd, 1, &snapshot)) {
		show(snapshot, nowhere);
		snapshot_free(snapshot);
	}
	close(fd);
	return 0;
}
