// Every call that needs no OpenCL driver. It runs in the repository's root, and its argument is the version.
// Addresses and instructions are as llvm-objdump lists the fixtures.

#include <pthread.h>

#include "check.h"

// The examples of docs/c.md.
#include "docs-c.c"

#define PLACEHOLDERS "fixtures/catalyst/sha256-cypress.unpatched.bin"
#define COMPILED "fixtures/catalyst/sha256-cypress.bin"
#define MIX "fixtures/hsa/mix-gfx1030.co"
#define MFMA "fixtures/hsa/hazards-gfx90a.co"
#define LIBRARY "fixtures/hip/libtwo-compressed.so"

// Where an AMDGPU ELF file names its GPU, and LLVM's numbers for two GPUs.
enum { E_FLAGS = 48, MACH_GFX1010 = 0x33, MACH_GFX1030 = 0x36 };

// What the last call gave. The next call frees it.
static amdpatch_buffer *output;
static amdpatch_report *report;
static amdpatch_assessment *assessment;

static void free_results(void) {
    amdpatch_buffer_free(output);
    amdpatch_report_free(report);
    amdpatch_assessment_free(assessment);
    output = NULL;
    report = NULL;
    assessment = NULL;
}

// These three free the input before they return, so valgrind sees a result that points into it.
static amdpatch_error *patch(const char *path, const amdpatch_rules *rules) {
    free_results();
    file input = read_whole(path);
    amdpatch_error *error = amdpatch_patch(input.data, input.size, rules, &output, &report);
    CHECK(starts_with_file(input.data, input.size, path));
    free(input.data);
    return error;
}

static amdpatch_error *assess(const char *path, const char *to, const char *from, uint32_t flags) {
    free_results();
    file input = read_whole(path);
    amdpatch_error *error = amdpatch_check(input.data, input.size, to, from, flags, &assessment);
    free(input.data);
    return error;
}

static amdpatch_error *retarget(const char *path, const char *to, uint32_t flags) {
    free_results();
    file input = read_whole(path);
    amdpatch_error *error = amdpatch_retarget(input.data, input.size, to, NULL, flags, &output, &assessment);
    free(input.data);
    return error;
}

static bool output_has_code_for(const char *target) {
    amdpatch_assessment *found = NULL;
    OK(amdpatch_check(output->data, output->size, target, NULL, 0, &found));
    bool is_present = found->is_present;
    amdpatch_assessment_free(found);
    return is_present;
}

static void each_way_to_give_a_rule_makes_the_compilers_bytes(void) {
    amdpatch_rules *all[] = {bfi_int(), amdpatch_rules_new(), amdpatch_rules_new()};
    const char *names[] = {"bfi-int", "BYTE_ALIGN_INT => BFI_INT", "mine"};
    OK(amdpatch_rules_add(all[1], names[1]));
    OK(amdpatch_rules_add_toml(all[2], "[[rule]]\nname = 'mine'\nmatch = 'BYTE_ALIGN_INT'\nreplace = 'BFI_INT'"));
    for (int way = 0; way < 3; way++) {
        OK(patch(PLACEHOLDERS, all[way]));
        amdpatch_rules_free(all[way]);
        CHECK(starts_with_file(output->data, output->size, COMPILED));
        CHECK(report->rewritten == 368 && report->site_count == 368 && report->refused == 0);
        const amdpatch_site *last = &report->sites[367];
        CHECK(is(last->rule, names[way]) && is(last->target, "cypress") && is(last->kernel, "search"));
        CHECK(has(last->before, "BYTE_ALIGN_INT ") && has(last->after, "BFI_INT ") && !last->refusal);
    }
}

static void counts_and_selections_guard_a_patch(void) {
    amdpatch_rules *rules = amdpatch_rules_new();
    FAILS(patch(PLACEHOLDERS, rules), INVALID_RULE, "no rule");
    OK(amdpatch_rules_expect(rules, "243"));
    OK(amdpatch_rules_add_builtin(rules, "bfi-int"));
    FAILS(patch(PLACEHOLDERS, rules), WRONG_COUNT, "368");
    CHECK(!output && !report);
    OK(amdpatch_rules_select_kernel(rules, "sea*"));
    OK(patch(PLACEHOLDERS, rules));
    CHECK(report->rewritten == 243);
    OK(amdpatch_rules_select_kernel(rules, "digest_block"));
    FAILS(patch(PLACEHOLDERS, rules), WRONG_COUNT, "368");
    amdpatch_rules_free(rules);

    rules = bfi_int();
    FAILS(patch(COMPILED, rules), NO_MATCH, "bfi-int");
    FAILS(patch(MIX, rules), WRONG_TARGET, "gfx1030");
    OK(amdpatch_rules_expect(rules, "0.."));
    OK(patch(COMPILED, rules));
    CHECK(report->site_count == 0 && !report->sites);
    amdpatch_rules_free(rules);

    rules = amdpatch_rules_new();
    OK(amdpatch_rules_add(rules, "s_endpgm => s_nop 1; $&"));
    OK(amdpatch_rules_select_target(rules, "gfx1030"));
    OK(patch(LIBRARY, rules));
    CHECK(report->rewritten == 2 && is(report->sites[1].target, "gfx1030"));
    CHECK(report->sites[1].object == report->sites[0].object + 4);
    amdpatch_rules_free(rules);
}

static void code_grows_unless_its_size_is_to_be_kept(void) {
    amdpatch_rules *rules = amdpatch_rules_new();
    OK(amdpatch_rules_add(rules, "v_mad_u64_u32 => $&; s_nop 1"));
    OK(patch(MIX, rules));
    const amdpatch_site *site = &report->sites[0];
    CHECK(is(site->kernel, "twist") && site->address == 0x1604);
    CHECK(is(site->before, "v_mad_u64_u32 v[0:1], null, v0, v0, 7"));
    CHECK(is(site->after, "v_mad_u64_u32 v[0:1], null, v0, v0, 7\ns_nop 1"));

    OK(amdpatch_rules_set_flags(rules, AMDPATCH_KEEP_SIZE));
    FAILS(patch(MIX, rules), REFUSED, "in kernel `twist` at 0x1604");
    OK(amdpatch_rules_add_builtin(rules, "bfi-gcn"));
    OK(amdpatch_rules_set_flags(rules, AMDPATCH_KEEP_SIZE | AMDPATCH_ALLOW_PARTIAL));
    OK(patch(MIX, rules));
    CHECK(report->rewritten == 2 && report->refused == 1 && report->site_count == 3);
    CHECK(has(report->sites[0].refusal, "nothing may grow") && is(report->sites[0].after, ""));
    amdpatch_rules_free(rules);
}

static void a_missing_wait_is_mended_unless_hazards_are_allowed(void) {
    amdpatch_rules *rules = amdpatch_rules_new();
    OK(amdpatch_rules_add(rules, "s_waitcnt => s_nop 0"));
    OK(patch(MFMA, rules));
    CHECK(report->mended == 1 && has(report->sites[0].warning, "class changes"));
    OK(amdpatch_rules_set_flags(rules, AMDPATCH_ALLOW_HAZARDS));
    OK(patch(MFMA, rules));
    CHECK(report->mended == 0 && report->rewritten == 1);
    amdpatch_rules_free(rules);
}

static void check_gives_each_verdict_with_its_reasons(void) {
    OK(assess(LIBRARY, "gfx1032", NULL, 0));
    CHECK(assessment->verdict == AMDPATCH_VERDICT_RUNS && !assessment->is_present);
    CHECK(assessment->source_count == 1 && is(assessment->sources[0], "gfx1030"));
    CHECK(assessment->reason_count == 0 && !assessment->override_version);

    OK(assess(MIX, "gfx1010", NULL, AMDPATCH_KEEP_SIZE));
    CHECK(assessment->verdict == AMDPATCH_VERDICT_UNPROVEN && assessment->reason_count == 2);
    CHECK(assessment->caveat_count == 1 && has(assessment->caveats[0], "xnack off"));

    OK(assess(MFMA, "gfx900", NULL, 0));
    CHECK(assessment->verdict == AMDPATCH_VERDICT_BLOCKED && assessment->reason_count == 1);
    const amdpatch_reason *reason = &assessment->reasons[0];
    CHECK(reason->verdict == AMDPATCH_VERDICT_BLOCKED && has(reason->cause, "has no v_mfma"));
    CHECK(reason->count == 1 && is(reason->kernel, "square"));
    CHECK(is(reason->example, "0x131c: v_mfma_f32_4x4x1f32 v[4:7], v1, v1, 0"));

    OK(assess(LIBRARY, "gfx1032", "gfx906", 0));
    CHECK(assessment->verdict == AMDPATCH_VERDICT_BLOCKED && !assessment->reasons[0].kernel);
}

static void retarget_goes_ahead_only_where_the_verdict_allows(void) {
    OK(retarget(MIX, "gfx1010", 0));
    CHECK(output->data[E_FLAGS] == MACH_GFX1010 && assessment->verdict == AMDPATCH_VERDICT_RUNS);
    OK(retarget(MIX, "gfx1010", AMDPATCH_KEEP_LABEL));
    CHECK(output->data[E_FLAGS] == MACH_GFX1030 && is(assessment->override_version, "10.3.0"));

    FAILS(retarget(MIX, "gfx1010", AMDPATCH_KEEP_SIZE), REFUSED, "unproven for gfx1010");
    CHECK(!output && !assessment);
    OK(retarget(MIX, "gfx1010", AMDPATCH_KEEP_SIZE | AMDPATCH_ACCEPT_UNPROVEN));
    CHECK(output->data[E_FLAGS] == MACH_GFX1010 && assessment->verdict == AMDPATCH_VERDICT_UNPROVEN);
    FAILS(retarget(MFMA, "gfx900", AMDPATCH_ACCEPT_UNPROVEN), REFUSED, "blocked for gfx900");

    OK(retarget(LIBRARY, "gfx1032", 0));
    CHECK(output_has_code_for("gfx1032") && !output_has_code_for("gfx1030"));
    OK(retarget(LIBRARY, "gfx1032", AMDPATCH_KEEP_SOURCE));
    CHECK(output_has_code_for("gfx1032") && output_has_code_for("gfx1030"));
}

static void a_mistake_in_rules_is_an_error_that_changes_nothing(void) {
    amdpatch_error *(*const setters[])(amdpatch_rules *, const char *) = {
        amdpatch_rules_add_builtin, amdpatch_rules_add,           amdpatch_rules_add_toml,
        amdpatch_rules_expect,      amdpatch_rules_select_kernel, amdpatch_rules_select_target,
    };
    amdpatch_rules *rules = bfi_int();
    for (size_t index = 0; index < sizeof setters / sizeof *setters; index++) {
        FAILS(setters[index](NULL, "1"), INVALID_ARGUMENT, "`rules` must not be NULL");
        FAILS(setters[index](rules, NULL), INVALID_ARGUMENT, "must not be NULL");
        FAILS(setters[index](rules, "ab\xff"), INVALID_ARGUMENT, "is not UTF-8, at byte 2");
    }
    FAILS(amdpatch_rules_add_builtin(rules, "bfi\x1b"), INVALID_RULE, "`bfi\\u{1b}`");
    FAILS(amdpatch_rules_add(rules, "BFI_INT"), INVALID_RULE, "needs `=>`");
    FAILS(amdpatch_rules_add_toml(rules, "[[rule]]\nmatch = 'MOV'"), INVALID_RULE, "replace");
    FAILS(amdpatch_rules_expect(rules, "many"), INVALID_ARGUMENT, "is not a count");
    FAILS(amdpatch_rules_select_target(rules, "radeon"), INVALID_ARGUMENT, "radeon");
    FAILS(amdpatch_rules_set_flags(NULL, 0), INVALID_ARGUMENT, "`rules`");
    FAILS(amdpatch_rules_set_flags(rules, AMDPATCH_KEEP_LABEL), INVALID_ARGUMENT, "0x8");
    OK(patch(PLACEHOLDERS, rules));
    CHECK(report->rewritten == 368);
    amdpatch_rules_free(rules);
}

static void a_bad_argument_is_an_error_that_clears_every_result(void) {
    amdpatch_rules *rules = bfi_int();
    file input = read_whole(PLACEHOLDERS);
    // These are not initialised, so valgrind sees a check of one that the library has not set.
    amdpatch_buffer *buffers[2];
    amdpatch_report *reports[2];
    amdpatch_assessment *assessments[2];

    FAILS(amdpatch_patch(NULL, 0, rules, &buffers[0], &reports[0]), INVALID_ARGUMENT, "`input`");
    FAILS(amdpatch_patch(input.data, input.size, rules, NULL, &reports[1]), INVALID_ARGUMENT, "`output`");
    FAILS(amdpatch_check(NULL, 9, "gfx900", NULL, 0, &assessments[0]), INVALID_ARGUMENT, "`input`");
    FAILS(amdpatch_retarget(NULL, 9, "gfx900", NULL, 0, &buffers[1], NULL), INVALID_ARGUMENT, "`input`");
    FAILS(amdpatch_retarget(input.data, 9, "gfx900", NULL, 0, NULL, &assessments[1]), INVALID_ARGUMENT, "`output`");
    for (int index = 0; index < 2; index++) {
        CHECK(!buffers[index] && !reports[index] && !assessments[index]);
    }

    FAILS(amdpatch_patch(input.data, (size_t)-1, rules, buffers, NULL), INVALID_ARGUMENT, "cannot have");
    FAILS(amdpatch_patch(input.data, 999, rules, buffers, NULL), MALFORMED, "at offset");
    FAILS(amdpatch_patch(input.data, 0, rules, buffers, NULL), NO_GPU_CODE, "empty");
    FAILS(amdpatch_check(input.data, input.size, "gfx900", NULL, 0, NULL), INVALID_ARGUMENT, "`assessment`");
    FAILS(patch(PLACEHOLDERS, NULL), INVALID_ARGUMENT, "`rules`");
    FAILS(assess(MIX, NULL, NULL, 0), INVALID_ARGUMENT, "`to`");
    FAILS(assess(MIX, "gfx1010", "\xff", 0), INVALID_ARGUMENT, "`from` is not UTF-8");
    FAILS(retarget(MIX, "radeon", 0), INVALID_ARGUMENT, "radeon");
    FAILS(retarget(MIX, "gfx1010", AMDPATCH_ALLOW_PARTIAL), INVALID_ARGUMENT, "`flags`");
    free(input.data);
    amdpatch_rules_free(rules);

    amdpatch_error_free(NULL);
    amdpatch_rules_free(NULL);
    amdpatch_built_free(NULL);
}

static void *patch_on_a_thread(void *rules) {
    file input = read_whole(PLACEHOLDERS);
    amdpatch_buffer *patched = NULL;
    OK(amdpatch_patch(input.data, input.size, (const amdpatch_rules *)rules, &patched, NULL));
    free(input.data);
    return patched;
}

static void threads_share_rules_and_hand_over_results(void) {
    amdpatch_rules *rules = bfi_int();
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) {
        CHECK(pthread_create(&threads[index], NULL, patch_on_a_thread, rules) == 0);
    }
    for (int index = 0; index < 4; index++) {
        void *result = NULL;
        CHECK(pthread_join(threads[index], &result) == 0);
        amdpatch_buffer *patched = (amdpatch_buffer *)result;
        CHECK(starts_with_file(patched->data, patched->size, COMPILED));
        amdpatch_buffer_free(patched);
    }
    amdpatch_rules_free(rules);
}

static void the_manuals_examples_work(void) {
    file placeholders = read_whole(PLACEHOLDERS);
    amdpatch_buffer *patched = patch_search_kernel(placeholders.data, placeholders.size);
    CHECK(patched && patched->size == placeholders.size);
    CHECK(memcmp(patched->data, placeholders.data, patched->size) != 0);
    CHECK(!patch_search_kernel(patched->data, patched->size));
    amdpatch_buffer_free(patched);
    free(placeholders.data);

    file mix = read_whole(MIX);
    amdpatch_buffer *moved = move_to(mix.data, mix.size, "gfx1010");
    CHECK(moved && moved->data[E_FLAGS] == MACH_GFX1010);
    CHECK(!move_to(mix.data, mix.size, "gfx900"));
    amdpatch_buffer_free(moved);
    free(mix.data);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && is(amdpatch_version(), argv[1]));
    each_way_to_give_a_rule_makes_the_compilers_bytes();
    counts_and_selections_guard_a_patch();
    code_grows_unless_its_size_is_to_be_kept();
    a_missing_wait_is_mended_unless_hazards_are_allowed();
    check_gives_each_verdict_with_its_reasons();
    retarget_goes_ahead_only_where_the_verdict_allows();
    a_mistake_in_rules_is_an_error_that_changes_nothing();
    a_bad_argument_is_an_error_that_clears_every_result();
    threads_share_rules_and_hand_over_results();
    the_manuals_examples_work();
    free_results();
    return 0;
}
