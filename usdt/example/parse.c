/* Reads a program, and gives each function its baseline code. A callee comes before its callers. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "jit.h"

/* It bounds the recursion of the parser and of both compilers. */
#define MAX_FUNCTION_SIZE 2000

struct word {
	const char *start;
	size_t length;
};

struct parser {
	struct program *program;
	struct function *function;
	struct word parameters[MAX_PARAMETERS];
	const char *at;
	const char *line_start;
	int line;
	int depth;
};

static const struct {
	const char *sign;
	enum op op;
	int precedence;
} operators[] = {
	{"<", OP_LESS, 1},     {"==", OP_EQUAL, 1}, {"+", OP_ADD, 2},	 {"-", OP_SUBTRACT, 2},
	{"*", OP_MULTIPLY, 3}, {"/", OP_DIVIDE, 3}, {"%", OP_MODULO, 3},
};

static int column(const struct parser *parser)
{
	return (int)(parser->at - parser->line_start) + 1;
}

[[noreturn]] static void reject(const struct parser *parser, const char *what, const char *detail)
{
	errx(1, "%s:%d:%d: %s%s", parser->program->source, parser->line, column(parser), what,
	     detail);
}

/* Moves on by `length` bytes, and then past spaces and comments. */
static void advance(struct parser *parser, size_t length)
{
	parser->at += length;
	while (isspace((unsigned char)*parser->at) || *parser->at == '#') {
		if (*parser->at == '#') {
			parser->at += strcspn(parser->at, "\n");
		} else if (*parser->at++ == '\n') {
			parser->line++;
			parser->line_start = parser->at;
		}
	}
}

static bool is_letter(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool looking_at(const struct parser *parser, const char *token)
{
	size_t length = strlen(token);

	return !strncmp(parser->at, token, length) &&
	       !(is_letter(*token) && is_letter(parser->at[length]));
}

static bool accept(struct parser *parser, const char *token)
{
	if (!looking_at(parser, token))
		return false;
	advance(parser, strlen(token));
	return true;
}

static void expect(struct parser *parser, const char *token)
{
	if (!accept(parser, token))
		reject(parser, "expected ", token);
}

static struct word peek_name(const struct parser *parser)
{
	struct word word = {parser->at, 0};

	while (is_letter(word.start[word.length]))
		word.length++;
	if (!word.length)
		reject(parser, "expected ", "a name");
	return word;
}

struct function *program_find(const struct program *program, const char *name, size_t length)
{
	struct function *function = program->functions;

	while (function && (strncmp(function->name, name, length) || function->name[length]))
		function = function->next;
	return function;
}

static struct expression *expression_new(struct parser *parser, enum op op)
{
	struct expression *expression = arena_alloc(&parser->program->arena, sizeof(*expression));

	if (++parser->function->size > MAX_FUNCTION_SIZE)
		reject(parser, "this function is too large", "");
	expression->op = op;
	expression->line = parser->line;
	expression->column = column(parser);
	return expression;
}

static struct expression *parse_expression(struct parser *parser, int precedence);

static void parse_name(struct parser *parser, struct expression *expression)
{
	struct word name = peek_name(parser);

	for (int i = 0; i < MAX_PARAMETERS; i++) {
		if (parser->parameters[i].length == name.length &&
		    !memcmp(parser->parameters[i].start, name.start, name.length)) {
			expression->op = OP_PARAMETER;
			expression->value = i;
			advance(parser, name.length);
			return;
		}
	}
	expression->op = OP_CALL;
	expression->callee = program_find(parser->program, name.start, name.length);
	if (!expression->callee)
		reject(parser, "not a parameter or a function defined above", "");
	advance(parser, name.length);
	expect(parser, "(");
	for (int i = 0; i < expression->callee->parameter_count; i++) {
		if (i)
			expect(parser, ",");
		expression->operands[i] = parse_expression(parser, 1);
	}
	expect(parser, ")");
}

static struct expression *parse_operand(struct parser *parser)
{
	struct expression *expression;
	char *end;

	if (accept(parser, "(")) {
		if (++parser->depth > MAX_FUNCTION_SIZE)
			reject(parser, "too many parentheses", "");
		expression = parse_expression(parser, 1);
		expect(parser, ")");
		parser->depth--;
		return expression;
	}
	expression = expression_new(parser, OP_CONSTANT);
	if (accept(parser, "if")) {
		expression->op = OP_IF;
		expression->operands[0] = parse_expression(parser, 1);
		expect(parser, "then");
		expression->operands[1] = parse_expression(parser, 1);
		expect(parser, "else");
		expression->operands[2] = parse_expression(parser, 1);
	} else if (isdigit((unsigned char)*parser->at)) {
		errno = 0;
		expression->value = strtoll(parser->at, &end, 10);
		if (errno)
			reject(parser, "this number is too large", "");
		advance(parser, end - parser->at);
	} else {
		parse_name(parser, expression);
	}
	return expression;
}

static struct expression *parse_expression(struct parser *parser, int precedence)
{
	struct expression *left = parse_operand(parser), *operation;
	size_t i = 0;

	while (i < sizeof(operators) / sizeof(operators[0])) {
		if (operators[i].precedence < precedence ||
		    !looking_at(parser, operators[i].sign)) {
			i++;
			continue;
		}
		operation = expression_new(parser, operators[i].op);
		expect(parser, operators[i].sign);
		operation->operands[0] = left;
		operation->operands[1] = parse_expression(parser, operators[i].precedence + 1);
		left = operation;
		i = 0;
	}
	return left;
}

static void parse_definition(struct parser *parser, struct function *function)
{
	parser->function = function;
	memset(parser->parameters, 0, sizeof(parser->parameters));
	expect(parser, "(");
	while (!accept(parser, ")")) {
		if (function->parameter_count == MAX_PARAMETERS)
			reject(parser, "expected ", ")");
		if (function->parameter_count)
			expect(parser, ",");
		parser->parameters[function->parameter_count] = peek_name(parser);
		advance(parser, parser->parameters[function->parameter_count++].length);
	}
	expect(parser, "=");
	function->body = parse_expression(parser, 1);
}

static void load_function(struct parser *parser)
{
	struct program *program = parser->program;
	struct function *function = arena_alloc(&program->arena, sizeof(*function));
	struct word name = peek_name(parser);
	struct jitsnoop_compile record;

	function->name =
		memcpy(arena_alloc(&program->arena, name.length + 1), name.start, name.length);
	function->line = parser->line;
	function->program = program;
	function->next = program->functions;
	program->functions = function;
	advance(parser, name.length);

	jitsnoop_compile_begin(&record, "baseline", function->name, program->source,
			       function->line);
	program->arena.record = &record;
	jitsnoop_phase_begin(&record, "parse");
	parse_definition(parser, function);
	jitsnoop_phase_end(&record);
	compile_baseline(function, &record);
	program->arena.record = nullptr;
	jitsnoop_compile_end(&record, nullptr);
}

void program_load(struct program *program, const char *source, const char *text)
{
	struct parser parser = {.program = program, .at = text, .line_start = text, .line = 1};

	*program = (struct program){.source = source};
	advance(&parser, 0);
	accept(&parser, "\xef\xbb\xbf"); /* an editor's byte order mark */
	while (*parser.at) {
		expect(&parser, "fn");
		load_function(&parser);
	}
}
