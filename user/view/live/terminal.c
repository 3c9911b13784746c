#include "view/live/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "model/failure.h"

/* term.h makes a macro of each capability's name. */
#undef lines

#define ESCAPE_DELAY_MS 25
#define REDRAW ('l' & 0x1f)

static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGABRT, SIGFPE,	SIGILL,	 SIGTRAP, SIGSYS,
				    SIGQUIT, SIGXCPU, SIGXFSZ, SIGALRM, SIGUSR1, SIGUSR2};

/* One for the process, since a signal handler needs it. */
static struct {
	SCREEN *screen;
	FILE *keyboard;
	struct termios modes;
	char farewell[256]; /* the control sequences that leave the screen */
	int real_stderr;
	attr_t looks[STYLE_COUNT];
	volatile sig_atomic_t is_open;
} terminal;

static FILE *open_keyboard(void)
{
	int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
				      : open("/dev/tty", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? nullptr : fdopen(fd, "r");
}

bool terminal_is_usable(void)
{
	FILE *keyboard;
	bool usable;
	int error;

	if (!isatty(STDOUT_FILENO) || setupterm(nullptr, STDOUT_FILENO, &error) != OK)
		return false;
	keyboard = open_keyboard();
	usable = keyboard && cursor_address;
	if (keyboard)
		fclose(keyboard);
	del_curterm(cur_term);
	return usable;
}

static void hold_stderr(void)
{
	int held = isatty(STDERR_FILENO) ? memfd_create("stderr", MFD_CLOEXEC) : -1;

	terminal.real_stderr = held < 0 ? -1 : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (terminal.real_stderr >= 0)
		dup2(held, STDERR_FILENO);
	if (held >= 0)
		close(held);
}

/* Safe in a signal handler. */
static void release_stderr(void)
{
	char text[1024];
	ssize_t length;

	if (terminal.real_stderr < 0)
		return;
	for (off_t offset = 0; (length = pread(STDERR_FILENO, text, sizeof(text), offset)) > 0;
	     offset += length)
		if (write(terminal.real_stderr, text, length) != length)
			break;
	dup2(terminal.real_stderr, STDERR_FILENO);
	close(terminal.real_stderr);
}

/* endwin() is not safe here. The handler is reset, so the signal then takes its usual course. */
static void on_fatal_signal(int number)
{
	if (terminal.is_open) {
		terminal.is_open = false;
		if (write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell)) >= 0)
			tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
		release_stderr();
	}
	raise(number);
}

static int add_to_farewell(int byte)
{
	size_t length = strlen(terminal.farewell);

	if (length < sizeof(terminal.farewell) - 1)
		terminal.farewell[length] = (char)byte;
	return byte;
}

static void prepare_for_crashes(void)
{
	static char stack[1 << 16];
	const char *const sequences[] = {exit_attribute_mode, cursor_normal, keypad_local,
					 exit_ca_mode};
	struct sigaction action = {.sa_handler = on_fatal_signal,
				   .sa_flags = SA_RESETHAND | SA_ONSTACK};

	for (size_t i = 0; i < COUNT_OF(sequences); i++)
		if (sequences[i])
			tputs(sequences[i], 1, add_to_farewell);
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, nullptr);
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		struct sigaction before;

		if (!sigaction(fatal_signals[i], nullptr, &before) && before.sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &action, nullptr);
	}
	atexit(terminal_close);
}

static attr_t coloured(enum style style, short text, short background)
{
	init_pair(style, text, background);
	return COLOR_PAIR(style);
}

static void choose_looks(void)
{
	attr_t *looks = terminal.looks;

	looks[STYLE_STRONG] = looks[STYLE_ALERT] = A_BOLD;
	looks[STYLE_TITLES] = A_UNDERLINE;
	looks[STYLE_CHOSEN] = A_REVERSE;
	if (!colour_is_wanted() || !has_colors() || start_color() != OK ||
	    use_default_colors() != OK)
		return;
	looks[STYLE_ALERT] |= coloured(STYLE_ALERT, COLOR_RED, -1);
	looks[STYLE_CHART] = coloured(STYLE_CHART, COLOR_CYAN, -1);
	looks[STYLE_TITLES] = coloured(STYLE_TITLES, COLOR_BLACK, COLOR_GREEN);
	looks[STYLE_CHOSEN] = coloured(STYLE_CHOSEN, COLOR_BLACK, COLOR_CYAN);
}

int terminal_open(void)
{
	terminal.keyboard = open_keyboard();
	if (terminal.keyboard && !tcgetattr(STDOUT_FILENO, &terminal.modes))
		terminal.screen = newterm(nullptr, stdout, terminal.keyboard);
	if (!terminal.screen)
		return fail(-ENOTTY, "cannot draw on this terminal; try `jitsnoop stat -i 1`");
	prepare_for_crashes();
	hold_stderr();
	terminal.is_open = true;
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	choose_looks();
	return fileno(terminal.keyboard);
}

void terminal_close(void)
{
	if (!terminal.is_open)
		return;
	endwin();
	terminal.is_open = false;
	release_stderr();
	delscreen(terminal.screen);
	fclose(terminal.keyboard);
}

struct page terminal_page(int *height)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col &&
	    is_term_resized(size.ws_row, size.ws_col)) {
		resize_term(size.ws_row, size.ws_col);
		clearok(curscr, true);
	}
	*height = LINES;
	return (struct page){.width = COLS};
}

void terminal_show(const struct page *page)
{
	erase();
	for (size_t row = 0; row < page->lines.count; row++) {
		move((int)row, 0);
		ARRAY_FOR_EACH(span, &page->lines.items[row].spans) {
			attrset(terminal.looks[span->style]);
			addstr(span->text);
		}
	}
	refresh();
}

int terminal_key(void)
{
	int key = getch();

	if (key == REDRAW)
		clearok(curscr, true);
	return key;
}
