// Stands in for libamdhip64: saves each bundle that a library registers as registered-N.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct record {
    uint32_t magic, version;
    const char *bundle;
};

static uint64_t read_uint(const char *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static uint64_t size_of(const char *bundle) {
    if (memcmp(bundle, "CCOB", 4) == 0) return read_uint(bundle + 8, bundle[4] == 2 ? 4 : 8);
    if (memcmp(bundle, "__CLANG_OFFLOAD_BUNDLE__", 24) != 0) abort();
    uint64_t size = 0;
    const char *entry = bundle + 32;
    for (uint64_t left = read_uint(bundle + 24, 8); left > 0; left--, entry += 24 + read_uint(entry + 16, 8)) {
        uint64_t end = read_uint(entry, 8) + read_uint(entry + 8, 8);
        size = end > size ? end : size;
    }
    return size;
}

void *__hipRegisterFatBinary(const struct record *record) {
    static int count;
    char name[32];
    if (record->magic != 0x48495046 || (uintptr_t)record->bundle % 4096 != 0) abort();
    snprintf(name, sizeof name, "registered-%03d", count++);
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(record->bundle, size_of(record->bundle), 1, file) != 1 || fclose(file) != 0) abort();
    return &count;
}
