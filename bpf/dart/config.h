/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What Dart's reader and its module tell each other. */
#ifndef JITSNOOP_DART_CONFIG_H
#define JITSNOOP_DART_CONFIG_H

#include "bpf/shared.h"

enum dart_tier {
	DART_UNOPTIMIZED = 1,
	DART_OPTIMIZED,
};

enum dart_hook {
	DART_COMPILE_BEGIN, /* arg: COMPILE_SHEDDABLE or 0 */
	DART_COMPILE_END,
	DART_COMPILE_ERROR, /* arg: whether the compile ends here */
	DART_COMPILE_ABORT,
	DART_QUEUED,
	DART_FIELD_CHECK,
	DART_HIERARCHY_CHECKED,
	DART_CHECKS_PASSED,
	DART_BARRED,
	DART_PHASE_BEGIN,
	DART_PASS_BEGIN,
	DART_PHASE_END,
	DART_CODE_BEGIN,
	DART_CODE_RANGE, /* arg: enum dart_range */
	DART_DEOPT_BEGIN,
	DART_DEOPT_FRAME,
	DART_DEOPT_POSITION,
	DART_DEOPT_END,
};

/* What starts at an offset in the machine code. */
enum dart_range {
	DART_RANGE_BLOCK,
	DART_RANGE_INSTRUCTION,
	DART_RANGE_SLOW_PATH,
	DART_RANGE_DEOPT_STUB,
	DART_RANGE_FRAME_ENTRY,
	DART_RANGE_AFTER_FRAME_ENTRY,
};

/* A tag is one of these, or the low half of the address of an IL instruction's vtable. */
#define DART_TAG_SLOW_PATH 1 /* added to a vtable */
#define DART_TAG_FRAME_ENTRY 2
#define DART_TAG_DEOPT_STUB 4
#define DART_TAG_REMAINDER 6

/* A bailout is one of these, the address of a C string, or an id that a message names. */
enum dart_cause {
	DART_CAUSE_HIERARCHY = 1,
	DART_CAUSE_NOT_OPTIMIZABLE,
	DART_CAUSE_TOO_MANY_DEOPTS,
	DART_CAUSE_ERROR,
};

/* Each rests on offsets of its own, and goes off alone if they are missing or prove wrong. */
enum dart_part {
	DART_PART_COMPILES,
	DART_PART_NAMES,
	DART_PART_CAUSES,
	DART_PART_CODE_SIZE,
	DART_PART_MEMORY,
	DART_PART_PHASES,
	DART_PART_CODE,
	DART_PART_DEOPTS,
	DART_PART_COUNT,
};

#define DART_HEADER (-1) /* a tagged pointer is the object's address plus one */

/* Offsets into heap objects apply to the tagged pointer. */
struct reader_config {
	__u8 off[DART_PART_COUNT];

	__s32 handle_object;
	__s32 class_id_shift;
	__s32 class_cid;
	__s32 patch_class_cid;
	__s32 function_cid;
	__s32 field_cid;
	__s32 script_cid;
	__s32 code_cid;
	__s32 instructions_cid;
	__s32 language_error_cid;
	__s32 one_byte_string_cid;
	__s32 two_byte_string_cid;

	__s32 function_name;
	__s32 function_owner;
	__s32 function_start;
	__s32 function_end;
	__s32 patch_class_class;
	__s32 patch_class_script;
	__s32 class_name;
	__s32 class_script;
	__s32 script_url;
	__s32 script_line_starts;
	__s32 typed_data_length;
	__s32 typed_data_data;
	__s32 field_name;
	__s32 error_message;
	__s32 error_formatted_message; /* some errors have only this */
	__s32 code_instructions;
	__s32 instructions_size;
	__s32 instructions_size_shift;

	__s32 zone_used; /* from the frame pointer of CompileFunctionHelper */
	__s32 compiler_block;
	__s32 compiler_instruction;
	__s32 thread_group;
	__s32 group_id;
	__s32 deopt_reason;
	__s32 deopt_reason_count;
	__s32 deopt_lazy;
	__s32 deopt_position; /* from the stack pointer, once Code::GetPcForDeoptId has returned */
};

/* Besides NAME_FUNCTION and NAME_DEOPT. The first two name a bailout; the last id is a part. */
enum dart_message {
	DART_MESSAGE_FIELD = NAME_PRIVATE,
	DART_MESSAGE_ERROR,
	DART_MESSAGE_PART_OFF,
};

#define DART_ZONE_LIMIT (1ULL << 40) /* a larger size is no size */
#define DART_TEXT_LIMIT 1024	     /* bytes */

/* How a string begins. Its characters follow. */
struct dart_string {
	__u32 header;
	__u32 hash;
	__u64 length; /* a Smi, and so doubled */
};

/* A string of the heap. */
struct dart_text {
	__u16 size;
	__u8 wide;
	__u8 copied;
};

enum dart_text_slot {
	DART_TEXT_NAME,
	DART_TEXT_CLASS,
	DART_TEXT_URL,
	DART_TEXT_COUNT,
};

struct dart_position {
	__u32 line;
	__u32 column;
};

/* The message that names a function. For a field or an error it has only the first text. */
struct dart_names {
	struct dart_position position;
	struct dart_text texts[DART_TEXT_COUNT];
	__u8 bytes[DART_TEXT_COUNT * DART_TEXT_LIMIT]; /* of the copied texts, in a row */
};

#define DART_FRAME_LIMIT 32

struct dart_frame {
	__u64 function;
	struct dart_position position;
};

/* The message that names a deopt site. */
struct dart_deopt {
	__u32 reason;
	__u16 lazy;
	__u16 frame_count;
	struct dart_frame frames[DART_FRAME_LIMIT]; /* innermost first */
};

#endif
