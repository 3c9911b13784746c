#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/array.h"
#include "model/failure.h"
#include "target/files.h"

static int cannot_write(const struct output *output, int error)
{
	const char *remedy = "";

	if (error == ENOENT || error == ENOTDIR)
		remedy = "; create its directory";
	else if (error == EISDIR)
		remedy = "; give a file's name";
	else if (error == EACCES || error == EPERM || error == EROFS || error == ENOSPC)
		remedy = "; choose another place with -o";
	return fail(-error, "cannot write %s: %s%s", output->path ?: "to standard output",
		    strerror(error), remedy);
}

/* Runs the step as the user behind sudo, if there is one. It returns 0, or -1 with errno. */
static int as_caller(int (*step)(struct output *output), struct output *output)
{
	struct user caller, previous;
	bool switches = user_behind_sudo(&caller);
	int error = switches ? -rights_assume(&caller, &previous) : 0;

	if (error)
		return cannot_write(output, error);
	error = step(output) ? errno : 0;
	if (switches)
		rights_restore(&previous);
	return error ? cannot_write(output, error) : 0;
}

static bool is_a_descriptor(const char *path)
{
	return !strncmp(path, "/dev/std", 8) || !strncmp(path, "/dev/fd/", 8) ||
	       !strncmp(path, "/proc/", 6);
}

static int open_file(struct output *output)
{
	mode_t mask = umask(0), mode = 0666 & ~mask;
	char resolved[PATH_MAX];
	struct stat status;
	int fd;

	umask(mask);
	if (!stat(output->path, &status)) {
		bool in_place = !S_ISREG(status.st_mode) || is_a_descriptor(output->path);

		/* Also a test of our right to replace it. */
		output->file = fopen(output->path, "ae");
		if (in_place || !output->file)
			return output->file ? 0 : -1;
		fclose(output->file);
		output->file = nullptr;
		mode = status.st_mode & 0777;
		/* A link stays a link. */
		if (!realpath(output->path, resolved))
			return -1;
		free(output->path);
		output->path = must_format("%s", resolved);
	} else if (errno != ENOENT || !*basename(output->path)) {
		return -1;
	}

	output->temporary = must_format("%.*s.jitsnoop-XXXXXX",
					(int)(basename(output->path) - output->path), output->path);
	fd = mkostemp(output->temporary, O_CLOEXEC);
	if (fd < 0) {
		free(output->temporary);
		output->temporary = nullptr;
		return -1;
	}
	fchmod(fd, mode);
	output->file = fdopen(fd, "w");
	return output->file ? 0 : -1;
}

int output_open(struct output *output, const char *path)
{
	int error;

	*output = (struct output){.file = stdout};
	if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return 0;
	*output = (struct output){.path = must_format("%s", path)};
	error = as_caller(open_file, output);
	if (error)
		output_discard(output);
	return error;
}

static int create_log(struct output *log)
{
	int fd = mkostemps(log->temporary, strlen(".log"), O_CLOEXEC | O_APPEND);

	log->file = fd < 0 ? nullptr : fdopen(fd, "a");
	return log->file ? 0 : -1;
}

int output_open_log(struct output *log)
{
	const char *folder = getenv("TMPDIR");
	int error;

	folder = folder && *folder ? folder : "/tmp";
	*log = (struct output){.temporary = must_format("%s/jitsnoop-XXXXXX.log", folder)};
	error = as_caller(create_log, log);
	if (!error)
		return 0;
	free(log->temporary);
	return fail(error, "cannot create a log of the command's output in %s: %s; set TMPDIR",
		    folder, strerror(-error));
}

void output_close_log(struct output *log)
{
	struct stat status;

	if (fstat(fileno(log->file), &status) || status.st_size) {
		fprintf(stderr, "The command's output is in %s\n", log->temporary);
		free(log->temporary);
		log->temporary = nullptr;
	}
	output_discard(log);
}

static int rename_temporary(struct output *output)
{
	return rename(output->temporary, output->path);
}

static int remove_temporary(struct output *output)
{
	unlink(output->temporary);
	return 0;
}

int output_publish(struct output *output)
{
	int error;

	if (fflush(output->file) || ferror(output->file))
		return cannot_write(output, errno ?: EIO);
	if (!output->temporary)
		return 0;
	error = as_caller(rename_temporary, output);
	if (!error) {
		free(output->temporary);
		output->temporary = nullptr;
	}
	return error;
}

int output_close(struct output *output)
{
	int error = output_publish(output);

	output_discard(output);
	return error;
}

void output_discard(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->temporary)
		as_caller(remove_temporary, output);
	free(output->temporary);
	free(output->path);
	*output = (struct output){};
}
