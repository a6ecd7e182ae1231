// What the C tests share. A check that fails prints its line, and ends the test.

#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <amdpatch.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
// The call succeeds.
#define OK(call) check_ok((call), __LINE__)
// The call fails with an error of this kind, whose message has these words.
#define FAILS(call, kind, words) check_fails((call), AMDPATCH_ERROR_KIND_##kind, (words), __LINE__)

static inline void check(bool holds, const char *what, int line) {
    if (holds) return;
    fprintf(stderr, "the check at line %d failed: %s\n", line, what);
    exit(1);
}

static inline bool is(const char *text, const char *expected) {
    return text && strcmp(text, expected) == 0;
}

static inline bool has(const char *text, const char *words) {
    return text && strstr(text, words);
}

static inline void check_ok(amdpatch_error *error, int line) {
    if (error) check(false, error->message, line);
}

static inline void check_fails(amdpatch_error *error, amdpatch_error_kind kind, const char *words, int line) {
    check(error != NULL, "the call succeeded", line);
    check(error->kind == kind && has(error->message, words), error->message, line);
    bool is_refusal = kind >= AMDPATCH_ERROR_KIND_WRONG_TARGET && kind <= AMDPATCH_ERROR_KIND_REFUSED;
    check(error->is_refusal == is_refusal, "is_refusal", line);
    amdpatch_error_free(error);
}

typedef struct file {
    uint8_t *data;
    size_t size;
} file;

// The memory has the file's exact size, so valgrind sees a read past its end.
static inline file read_whole(const char *path) {
    FILE *stream = fopen(path, "rb");
    check(stream != NULL && fseek(stream, 0, SEEK_END) == 0, path, __LINE__);
    file whole;
    whole.size = (size_t)ftell(stream);
    whole.data = (uint8_t *)malloc(whole.size);
    rewind(stream);
    check(fread(whole.data, 1, whole.size, stream) == whole.size, path, __LINE__);
    fclose(stream);
    return whole;
}

static inline bool starts_with_file(const uint8_t *data, size_t size, const char *path) {
    file expected = read_whole(path);
    bool starts = size >= expected.size && memcmp(data, expected.data, expected.size) == 0;
    free(expected.data);
    return starts;
}

static inline amdpatch_rules *bfi_int(void) {
    amdpatch_rules *rules = amdpatch_rules_new();
    OK(amdpatch_rules_add_builtin(rules, "bfi-int"));
    return rules;
}

#endif
