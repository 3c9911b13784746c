#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"

int main(int count, char **arguments)
{
	const struct command *command;
	struct options options;
	int status;

	/* A closed standard stream must not come back as a map or a recording. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return EXIT_FAILURE;
	setlocale(LC_CTYPE, "");
	status = options_parse(count, arguments, &command, &options);
	if (status < 0) {
		print_failure();
		status = EXIT_USAGE;
	} else {
		status = status == OPTIONS_DONE ? EXIT_SUCCESS : command->run(&options);
	}
	ARRAY_FREE(&options.pids);
	ARRAY_FREE(&options.files);
	return status;
}
