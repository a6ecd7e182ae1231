// Loads a library as an application would.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    if (count == 2 && dlopen(arguments[1], RTLD_LAZY)) return 0;
    fprintf(stderr, "%s\n", dlerror());
    return 1;
}
