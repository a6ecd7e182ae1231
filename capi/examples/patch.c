// Applies the built-in rule bfi-int to an OpenCL program binary. This is both C99 and C++, for a POSIX system.
//
//     cc patch.c $(pkg-config --cflags --libs amdpatch) -o patch
//     ./patch IN OUT
//
// It exits with 0 if OUT was written, with 1 if the patch was refused, and with 2 after any other failure.

#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <amdpatch.h>

enum status { WRITTEN = 0, REFUSED = 1, FAILED = 2 };

// Returns the file's bytes, which the caller frees, or NULL with errno set.
static uint8_t *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    uint8_t *bytes = NULL;
    *size = 0;
    for (size_t room = 4096; !feof(file); room *= 2) {
        uint8_t *grown = (uint8_t *)realloc(bytes, room);
        if (grown) {
            bytes = grown;
            *size += fread(bytes + *size, 1, room - *size, file);
        }
        if (!grown || ferror(file)) {
            free(bytes);
            bytes = NULL;
            break;
        }
    }
    fclose(file);
    return bytes;
}

// Writes under another name and then renames, so that `path` never holds part of a file.
static bool write_file(const char *path, const amdpatch_buffer *buffer) {
    char temporary[4096];
    if (snprintf(temporary, sizeof temporary, "%s.%ld", path, (long)getpid()) >= (int)sizeof temporary) {
        errno = ENAMETOOLONG;
        return false;
    }
    FILE *file = fopen(temporary, "wbx");
    if (!file) return false;
    bool is_whole = fwrite(buffer->data, 1, buffer->size, file) == buffer->size;
    if (fclose(file) == 0 && is_whole && rename(temporary, path) == 0) return true;
    remove(temporary);
    return false;
}

// A rename would put a plain file in the place of a link or a device.
static bool can_replace(const char *path) {
    struct stat info;
    return lstat(path, &info) != 0 || S_ISREG(info.st_mode);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: patch IN OUT\n");
        return FAILED;
    }
    const char *input_path = argv[1];
    const char *output_path = argv[2];
    if (!can_replace(output_path)) {
        fprintf(stderr, "cannot write %s: it is not a plain file\n", output_path);
        return FAILED;
    }
    size_t input_size = 0;
    uint8_t *input = read_file(input_path, &input_size);
    if (!input) {
        fprintf(stderr, "cannot read %s: %s\n", input_path, strerror(errno));
        return FAILED;
    }

    amdpatch_rules *rules = amdpatch_rules_new();
    amdpatch_buffer *output = NULL;
    amdpatch_report *report = NULL;
    amdpatch_error *error = amdpatch_rules_add_builtin(rules, "bfi-int");
    if (!error) error = amdpatch_patch(input, input_size, rules, &output, &report);

    enum status status = WRITTEN;
    if (error) {
        fprintf(stderr, "%s: %s\n", input_path, error->message);
        status = error->is_refusal ? REFUSED : FAILED;
    } else if (!write_file(output_path, output)) {
        fprintf(stderr, "cannot write %s: %s\n", output_path, strerror(errno));
        status = FAILED;
    } else {
        printf("patched %zu sites\n", report->rewritten);
    }

    amdpatch_error_free(error);
    amdpatch_report_free(report);
    amdpatch_buffer_free(output);
    amdpatch_rules_free(rules);
    free(input);
    return status;
}
