// libamdpatch finds, rewrites and retargets AMD GPU machine code. docs/c.md has examples.
// `cargo xtask header` generates this file from capi/src and capi/cbindgen.toml. Do not edit it.
//
// Errors
//   A function that can fail returns an amdpatch_error, or NULL if it succeeded. After a failure, each of its
//   results is NULL and its arguments are as they were. No Rust panic reaches the caller: it becomes an error.
//   Running out of memory ends the process.
//
// Arguments
//   A pointer must be valid. NULL is an error, unless the function or field says that it is allowed. A string
//   ends in a NUL and is UTF-8. The library never writes to its input, and keeps no argument after a call.
//
// Ownership
//   The caller owns each error, set of rules and result that it gets, and frees it once with the amdpatch_*_free
//   function of its type. Those functions do nothing with NULL. All that a result points to is part of it, and is
//   freed with it. Results are read-only, and do not depend on each other or on the arguments. An empty array is
//   NULL. Strings are UTF-8, and control characters in a name from a file are escaped.
//
// Threads
//   Any thread may call any function, and may free what another thread got. Threads may share rules and results
//   for reading. A function that changes or frees one must not run while another thread uses it.

#ifndef AMDPATCH_H
#define AMDPATCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// CL/cl.h defines cl_context, cl_device_id and cl_program as pointers to these. It may be included before this
// header, after it, or not at all.
struct _cl_context;
struct _cl_device_id;
struct _cl_program;

// For rules: refuse a site that would move code, or give a kernel more registers.
// For check and retarget: only relabel and re-encode, and so move no code.
#define AMDPATCH_KEEP_SIZE 1

// For rules: skip a refused site, instead of failing the whole patch. An OpenCL build ignores this.
#define AMDPATCH_ALLOW_PARTIAL 2

// For rules: write each replacement as it is given, without the waits that it needs.
#define AMDPATCH_ALLOW_HAZARDS 4

// For check and retarget: translate for the new GPU, but keep the old one's name on the code.
#define AMDPATCH_KEEP_LABEL 8

// For check and retarget: add the new GPU's code to each bundle, beside the old one's.
#define AMDPATCH_KEEP_SOURCE 16

// For check and retarget: let retarget go ahead when the verdict is unproven.
#define AMDPATCH_ACCEPT_UNPROVEN 32

// Whether code will run on a GPU. docs/porting.md says what each verdict promises.
typedef enum amdpatch_verdict {
    // Every instruction means the same there or can be translated, and each kernel fits.
    AMDPATCH_VERDICT_RUNS = 0,
    // Nothing known blocks it, but the behaviour of some instruction there is not certain.
    AMDPATCH_VERDICT_UNPROVEN = 1,
    // Some instruction cannot be translated, or a kernel does not fit.
    AMDPATCH_VERDICT_BLOCKED = 2,
} amdpatch_verdict;

// What went wrong. Later releases may add kinds.
typedef enum amdpatch_error_kind {
    // An argument is NULL, is not UTF-8, or is not valid in some other way.
    AMDPATCH_ERROR_KIND_INVALID_ARGUMENT = 1,
    // A rule does not parse, or there is no rule.
    AMDPATCH_ERROR_KIND_INVALID_RULE = 2,
    // The input holds no machine code for an AMD GPU.
    AMDPATCH_ERROR_KIND_NO_GPU_CODE = 3,
    // The input is truncated, or its tables contradict each other.
    AMDPATCH_ERROR_KIND_MALFORMED = 4,
    // The input is sound, but this release cannot handle it, or it is past a limit.
    AMDPATCH_ERROR_KIND_UNSUPPORTED = 5,
    // A rule is for other GPUs than those of the input.
    AMDPATCH_ERROR_KIND_WRONG_TARGET = 6,
    // A rule that must match found nothing.
    AMDPATCH_ERROR_KIND_NO_MATCH = 7,
    // A rule matched, but not as often as it expects.
    AMDPATCH_ERROR_KIND_WRONG_COUNT = 8,
    // A change cannot be made safely, or does not fit.
    AMDPATCH_ERROR_KIND_REFUSED = 9,
    // libOpenCL cannot be loaded.
    AMDPATCH_ERROR_KIND_NO_DRIVER = 10,
    // An OpenCL call failed, or the driver gave no usable binary.
    AMDPATCH_ERROR_KIND_DRIVER = 11,
    // The driver's compiler rejected the source. The message has its log.
    AMDPATCH_ERROR_KIND_BUILD_FAILED = 12,
    // amdpatch has a bug, which it caught as a panic. Nothing was changed.
    AMDPATCH_ERROR_KIND_INTERNAL = 13,
    // None of the other kinds fits.
    AMDPATCH_ERROR_KIND_OTHER = 14,
} amdpatch_error_kind;

// Which way a build went.
typedef enum amdpatch_route {
    // There were no rules, so the program is as the driver built it.
    AMDPATCH_ROUTE_PLAIN = 0,
    // The rules were applied.
    AMDPATCH_ROUTE_PATCHED = 1,
    // The source was built with the fallback options, and is not patched.
    AMDPATCH_ROUTE_FALLBACK = 2,
} amdpatch_route;

// Rules to apply together, each to the code as it was before any of them. A setting holds for all the
// rules, including those that are added after it.
typedef struct amdpatch_rules amdpatch_rules;

// One cause of a verdict.
typedef struct amdpatch_reason {
    // The verdict that it leads to.
    enum amdpatch_verdict verdict;
    const char *cause;
    // How many instructions have it, or 1 if it is not about instructions.
    size_t count;
    // The first kernel to have it, or NULL if it holds for all of them.
    const char *kernel;
    // The address and text of the first instruction to have it, or NULL.
    const char *example;
} amdpatch_reason;

// Whether a file's code will run on a GPU, and why.
typedef struct amdpatch_assessment {
    // The worst verdict of any kernel.
    enum amdpatch_verdict verdict;
    // Whether the runtime would load the code as it is. If not, the verdict is on the retargeted file.
    bool is_present;
    // The value of HSA_OVERRIDE_GFX_VERSION to run it with, or NULL if it needs none.
    const char *override_version;
    // The targets whose code was judged.
    const char *const *sources;
    size_t source_count;
    // Each cause once, the worst first.
    const struct amdpatch_reason *reasons;
    size_t reason_count;
    // The ways in which code that runs still differs, such as a mode of the GPU that it needs.
    const char *const *caveats;
    size_t caveat_count;
} amdpatch_assessment;

// A whole new file, of the same kind as the input. Its size may differ from the input's.
typedef struct amdpatch_buffer {
    const uint8_t *data;
    size_t size;
} amdpatch_buffer;

// Why a call failed.
typedef struct amdpatch_error {
    enum amdpatch_error_kind kind;
    // What failed and where, for people. It may have several lines.
    const char *message;
    // Whether this is a clean "no" about sound input, for which the command exits with 1 and not 2.
    bool is_refusal;
    // What the failed OpenCL call returned, or 0 (CL_SUCCESS) if none failed.
    int32_t opencl_code;
} amdpatch_error;

// What to build and how to patch it. The caller fills it in, starting from zeros. Only `source` is required.
typedef struct amdpatch_build {
    // OpenCL C source.
    const char *source;
    // Its length, or 0 if it ends in a NUL.
    size_t source_size;
    // The options for clBuildProgram.
    const char *options;
    // The rules to apply. With NULL, the program is as the driver built it.
    const struct amdpatch_rules *rules;
    // The options to build with instead if the patch fails, which must leave out the placeholder. The empty
    // string is such a set of options. With NULL, a failed patch is an error.
    const char *fallback_options;
    // A folder to keep binaries in, which threads and processes may share.
    const char *cache_folder;
    // Text that changes whenever an included file does, such as a version. A source that includes files is
    // not cached without it.
    const char *included;
} amdpatch_build;

// How a program was built.
typedef struct amdpatch_built {
    enum amdpatch_route route;
    // The route in words, for a log. It has the reason for a fallback.
    const char *description;
    // How many sites were rewritten.
    size_t rewritten;
    // Whether the binary came from the cache, so that nothing was compiled.
    bool is_from_cache;
    // The program's binary, with the patch if there was one.
    const uint8_t *binary;
    size_t binary_size;
} amdpatch_built;

// One place where a rule matched.
typedef struct amdpatch_site {
    // The rule's name, or its text if it has none.
    const char *rule;
    // The GPU that the code is for, such as "cypress" or "gfx1030".
    const char *target;
    const char *kernel;
    // The index of the kernel's code object, in file order.
    size_t object;
    // The address of the first matched instruction, as `amdpatch disasm` lists the input.
    uint64_t address;
    // The matched instructions, with a newline between each two.
    const char *before;
    // The instructions that replace them. It is empty at a refused site.
    const char *after;
    // How the rewrite changes the class of instruction or the registers that are written, or NULL.
    const char *warning;
    // Why the site is not rewritten, or NULL if it is.
    const char *refusal;
} amdpatch_site;

// Every place where a rule matched, and what became of it.
typedef struct amdpatch_report {
    // How many sites are rewritten.
    size_t rewritten;
    // How many are refused, which is 0 without AMDPATCH_ALLOW_PARTIAL.
    size_t refused;
    // How many hazards and missing waits the replacements would have had, and were mended.
    size_t mended;
    // How many selected code objects were not searched, because this release cannot decode their GPU.
    size_t skipped_objects;
    // The sites, in file order.
    const struct amdpatch_site *sites;
    size_t site_count;
} amdpatch_report;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0". The string is static.
const char *amdpatch_version(void);

// Frees an assessment and its reasons.
void amdpatch_assessment_free(struct amdpatch_assessment *assessment);

// Frees a buffer and its data.
void amdpatch_buffer_free(struct amdpatch_buffer *buffer);

// Frees an error.
void amdpatch_error_free(struct amdpatch_error *error);

// Builds a source for one device of a context, fetches its binary, patches that and loads it again. With
// rules, the result is patched or is the fallback, so a placeholder kernel is never returned as it was built.
//
// `context` and `device` are a cl_context and a cl_device_id from the system's libOpenCL. The caller keeps its
// references to them. `program` gets a cl_program that is ready for clCreateKernel, and that the caller must
// release with clReleaseProgram. Pass NULL for `built` if it is not needed.
struct amdpatch_error *amdpatch_opencl_build(struct _cl_context *context,
                                             struct _cl_device_id *device,
                                             const struct amdpatch_build *build,
                                             struct _cl_program **program,
                                             struct amdpatch_built **built);

// Frees the account of a build and its binary. The cl_program is not released.
void amdpatch_built_free(struct amdpatch_built *built);

// Applies rules to a file in memory, such as an OpenCL program binary, a code object or a library. Either
// `output` gets a copy with every change, or the call fails. Pass NULL for `report` if it is not needed.
struct amdpatch_error *amdpatch_patch(const void *input,
                                      size_t input_size,
                                      const struct amdpatch_rules *rules,
                                      struct amdpatch_buffer **output,
                                      struct amdpatch_report **report);

// Says whether a file's code will run on the target `to`, such as "gfx1031". A verdict of blocked is a
// result, and not an error. `from` is the target whose code to start from, or NULL for the best one.
// `flags` has any of AMDPATCH_KEEP_SIZE, AMDPATCH_KEEP_LABEL, AMDPATCH_KEEP_SOURCE and
// AMDPATCH_ACCEPT_UNPROVEN.
struct amdpatch_error *amdpatch_check(const void *input,
                                      size_t input_size,
                                      const char *to,
                                      const char *from,
                                      uint32_t flags,
                                      struct amdpatch_assessment **assessment);

// Translates a file's code for the target `to`, with the arguments of amdpatch_check. It fails with
// AMDPATCH_ERROR_KIND_REFUSED unless the verdict allows the move. Pass NULL for `assessment` if it is not
// needed. With AMDPATCH_KEEP_LABEL it is needed, because it has the override to run the code with.
struct amdpatch_error *amdpatch_retarget(const void *input,
                                         size_t input_size,
                                         const char *to,
                                         const char *from,
                                         uint32_t flags,
                                         struct amdpatch_buffer **output,
                                         struct amdpatch_assessment **assessment);

// Frees a report and its sites.
void amdpatch_report_free(struct amdpatch_report *report);

// Makes an empty set of rules. It never returns NULL.
struct amdpatch_rules *amdpatch_rules_new(void);

// Adds a built-in rule: "bfi-int" or "bfi-gcn".
struct amdpatch_error *amdpatch_rules_add_builtin(struct amdpatch_rules *rules, const char *name);

// Adds a rule that is written "PATTERN => REPLACEMENT". docs/rules.md has the syntax.
struct amdpatch_error *amdpatch_rules_add(struct amdpatch_rules *rules, const char *rule);

// Adds all the rules of a rule file. `toml` is the file's text, and not its path.
struct amdpatch_error *amdpatch_rules_add_toml(struct amdpatch_rules *rules, const char *toml);

// Sets how many sites each rule must have: "236", "64..128", "0..", or the default "1..".
struct amdpatch_error *amdpatch_rules_expect(struct amdpatch_rules *rules, const char *count);

// Keeps the rules to the kernels whose whole name matches `glob`, in which `*` is any run of bytes and
// `?` is any one. Each call adds to the selected kernels. A C++ kernel has its mangled name.
struct amdpatch_error *amdpatch_rules_select_kernel(struct amdpatch_rules *rules, const char *glob);

// Keeps the rules to a target such as "gfx1030", or a family such as "evergreen". Each call adds to the
// selected targets.
struct amdpatch_error *amdpatch_rules_select_target(struct amdpatch_rules *rules, const char *target);

// Sets the flags to any of AMDPATCH_KEEP_SIZE, AMDPATCH_ALLOW_PARTIAL and AMDPATCH_ALLOW_HAZARDS.
struct amdpatch_error *amdpatch_rules_set_flags(struct amdpatch_rules *rules, uint32_t flags);

// Frees rules. No result points into them, so they can be freed as soon as they have been used.
void amdpatch_rules_free(struct amdpatch_rules *rules);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* AMDPATCH_H */
