// Prints what ROCm's comgr reads in a code object: its ISA, each kernel's counts, and each symbol.
// Debian's runtime package has no header, so the declarations are here.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { uint64_t value; } handle;
enum { DATA_KIND_EXECUTABLE = 8 };
enum { SYMBOL_NAME = 1, SYMBOL_SIZE = 3, SYMBOL_VALUE = 5 };

int amd_comgr_create_data(int kind, handle *data);
int amd_comgr_set_data(handle data, size_t size, const char *bytes);
int amd_comgr_get_data_isa_name(handle data, size_t *size, char *name);
int amd_comgr_get_data_metadata(handle data, handle *node);
int amd_comgr_metadata_lookup(handle map, const char *key, handle *value);
int amd_comgr_get_metadata_list_size(handle list, size_t *size);
int amd_comgr_index_list_metadata(handle list, size_t index, handle *value);
int amd_comgr_get_metadata_string(handle node, size_t *size, char *text);
int amd_comgr_iterate_symbols(handle data, int (*visit)(handle, void *), void *context);
int amd_comgr_symbol_get_info(handle symbol, int attribute, void *value);

#define CHECK(call) if (call) { fprintf(stderr, "failed: %s\n", #call); exit(1); }

static char file[1 << 24];
static char text[1 << 16];

static void print_value(handle map, const char *key) {
    handle value;
    size_t size;
    CHECK(amd_comgr_metadata_lookup(map, key, &value));
    CHECK(amd_comgr_get_metadata_string(value, &size, NULL));
    CHECK(amd_comgr_get_metadata_string(value, &size, text));
    printf(" %s", text);
}

static int print_symbol(handle symbol, void *context) {
    uint64_t value, size;
    CHECK(amd_comgr_symbol_get_info(symbol, SYMBOL_NAME, text));
    CHECK(amd_comgr_symbol_get_info(symbol, SYMBOL_VALUE, &value));
    CHECK(amd_comgr_symbol_get_info(symbol, SYMBOL_SIZE, &size));
    printf("symbol %s %lu %lu\n", text, value, size);
    return 0;
}

int main(int count, char **arguments) {
    FILE *input = count == 2 ? fopen(arguments[1], "rb") : NULL;
    CHECK(!input);
    size_t size = fread(file, 1, sizeof file, input);
    handle data, root, kernels, kernel;
    CHECK(amd_comgr_create_data(DATA_KIND_EXECUTABLE, &data));
    CHECK(amd_comgr_set_data(data, size, file));

    CHECK(amd_comgr_get_data_isa_name(data, &size, NULL));
    CHECK(amd_comgr_get_data_isa_name(data, &size, text));
    printf("isa %s\n", text);

    CHECK(amd_comgr_get_data_metadata(data, &root));
    CHECK(amd_comgr_metadata_lookup(root, "amdhsa.kernels", &kernels));
    CHECK(amd_comgr_get_metadata_list_size(kernels, &size));
    for (size_t index = 0; index < size; index++) {
        CHECK(amd_comgr_index_list_metadata(kernels, index, &kernel));
        printf("kernel");
        print_value(kernel, ".symbol");
        print_value(kernel, ".vgpr_count");
        print_value(kernel, ".sgpr_count");
        printf("\n");
    }
    CHECK(amd_comgr_iterate_symbols(data, print_symbol, NULL));
    return 0;
}
