// The OpenCL build, on handles that this program gets from the system's libOpenCL. It runs in the repository's
// root. Its arguments are the driver that OCL_ICD_VENDORS names, and a folder for the cache.

#define CL_TARGET_OPENCL_VERSION 120

#include "check.h"

// The example of docs/opencl.md.
#include "docs-opencl.c"

#define COMPILED "fixtures/catalyst/sha256-cypress.bin"

// The devices of the first platform of tests/driver.
enum { CYPRESS, TAHITI };

// The test driver takes any source that starts with "kernel".
static const char SOURCE[] = "kernel void search() {}";

static cl_context context;
static cl_device_id device;
// What the last build gave. The next one frees it.
static cl_program program;
static amdpatch_built *built;

static void free_results(void) {
    if (program) CHECK(clReleaseProgram(program) == CL_SUCCESS);
    amdpatch_built_free(built);
    program = NULL;
    built = NULL;
}

static void close_device(void) {
    free_results();
    if (context) CHECK(clReleaseContext(context) == CL_SUCCESS);
}

static void open_device(int index) {
    close_device();
    cl_platform_id platform;
    cl_device_id devices[2];
    CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL) == CL_SUCCESS);
    device = devices[index];
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    CHECK(context != NULL);
}

static amdpatch_error *run(const amdpatch_build *build) {
    free_results();
    return amdpatch_opencl_build(context, device, build, &program, &built);
}

// Asks the driver what the program holds. Its context must have one device.
static file binary_of_program(void) {
    file binary;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.size, &binary.size, NULL) == CL_SUCCESS);
    binary.data = (uint8_t *)malloc(binary.size);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.data, &binary.data, NULL) == CL_SUCCESS);
    return binary;
}

static bool program_has_bfi_int(void) {
    file binary = binary_of_program();
    bool has_it = starts_with_file(binary.data, binary.size, COMPILED);
    free(binary.data);
    return has_it;
}

static void each_route_is_taken(void) {
    amdpatch_rules *rules = bfi_int();
    amdpatch_build build = {.source = SOURCE, .options = "-D BFI_INT"};
    open_device(CYPRESS);
    OK(run(&build));
    CHECK(built->route == AMDPATCH_ROUTE_PLAIN && built->rewritten == 0 && !program_has_bfi_int());

    build.rules = rules;
    OK(run(&build));
    CHECK(built->route == AMDPATCH_ROUTE_PATCHED && built->rewritten == 368 && program_has_bfi_int());
    CHECK(has(built->description, "368 sites") && starts_with_file(built->binary, built->binary_size, COMPILED));

    open_device(TAHITI);
    FAILS(run(&build), WRONG_TARGET, "other GPUs");
    CHECK(!program && !built);
    build.fallback_options = "";
    OK(run(&build));
    CHECK(built->route == AMDPATCH_ROUTE_FALLBACK && has(built->description, "other GPUs") && program);
    amdpatch_rules_free(rules);
}

static bool is_cached(const amdpatch_build *build) {
    OK(run(build));
    CHECK(built->rewritten == 368 && program_has_bfi_int());
    return built->is_from_cache;
}

static void the_cache_covers_included_files_only_when_told_of_them(const char *folder) {
    amdpatch_rules *rules = bfi_int();
    amdpatch_build build = {.source = SOURCE, .options = "-D BFI_INT", .rules = rules, .cache_folder = folder};
    open_device(CYPRESS);
    CHECK(!is_cached(&build));
    CHECK(is_cached(&build));

    build.source = "kernel void search() {}\n#include \"a.h\"";
    CHECK(!is_cached(&build));
    CHECK(!is_cached(&build));
    build.included = "version 1";
    CHECK(!is_cached(&build));
    CHECK(is_cached(&build));

    // Cut short by its size, this is the first source again.
    build.source_size = strlen(SOURCE);
    build.included = NULL;
    CHECK(is_cached(&build));
    amdpatch_rules_free(rules);
}

static void each_mistake_is_an_error(void) {
    amdpatch_build build = {.source = SOURCE};
    open_device(CYPRESS);
    FAILS(amdpatch_opencl_build(NULL, device, &build, &program, NULL), INVALID_ARGUMENT, "`context`");
    FAILS(amdpatch_opencl_build(context, NULL, &build, &program, NULL), INVALID_ARGUMENT, "`device`");
    FAILS(amdpatch_opencl_build(context, device, &build, NULL, NULL), INVALID_ARGUMENT, "`program`");
    FAILS(run(NULL), INVALID_ARGUMENT, "`build`");
    FAILS(run(&(amdpatch_build){.source = NULL}), INVALID_ARGUMENT, "`source`");
    FAILS(run(&(amdpatch_build){.source = ""}), INVALID_ARGUMENT, "is empty");
    FAILS(run(&(amdpatch_build){.source = SOURCE, .options = "\xff"}), INVALID_ARGUMENT, "`options` is not UTF-8");
    OK(run(&(amdpatch_build){.source = "kernel // Latin-1: \xe9"}));

    amdpatch_error *error = run(&(amdpatch_build){.source = "?"});
    CHECK(error && error->opencl_code == CL_BUILD_PROGRAM_FAILURE);
    FAILS(error, BUILD_FAILED, "expected a kernel");
}

static void the_manuals_example_patches(void) {
    open_device(CYPRESS);
    program = build_miner(context, device, SOURCE, "-D WORKSIZE=64", NULL);
    CHECK(program && program_has_bfi_int());
}

// PoCL compiles for the CPU, so the example falls back.
static void the_manuals_example_falls_back_to_a_program_with_its_kernel(void) {
    open_device(0);
    const char *source = "#ifdef BFI_INT\nkernel void placeholder() {}\n#else\nkernel void NAME() {}\n#endif";
    program = build_miner(context, device, source, "-D NAME=search", NULL);
    CHECK(program != NULL);
    cl_kernel kernel = clCreateKernel(program, "search", NULL);
    CHECK(kernel && clReleaseKernel(kernel) == CL_SUCCESS);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    if (is(argv[1], "pocl")) {
        the_manuals_example_falls_back_to_a_program_with_its_kernel();
    } else {
        each_route_is_taken();
        the_cache_covers_included_files_only_when_told_of_them(argv[2]);
        each_mistake_is_an_error();
        the_manuals_example_patches();
    }
    close_device();
    return 0;
}
