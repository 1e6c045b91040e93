#include "runtime/plugin.h"

#include "common/error.h"
#include "common/memory.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    const char *library;
    const char *remedy;
} plugins[] = {
    [GK_PLUGIN_ARROW] = {"arrow", "Apache Arrow", "run scripts/fetch-arrow"},
    [GK_PLUGIN_HDF5] = {"hdf5", "HDF5", "install libhdf5-dev and pkg-config"},
    [GK_PLUGIN_ISAL] = {"isal", "ISA-L", "install libisal-dev and pkg-config"},
    [GK_PLUGIN_MPI] = {"mpi", "MPI", "install libopenmpi-dev and set MPI=1"},
    [GK_PLUGIN_SIMDJSON] = {"simdjson", "simdjson", "install libsimdjson-dev and pkg-config"},
    [GK_PLUGIN_ZIP] = {"zip", "libzip", "install libzip-dev and pkg-config"},
};

// Beside the tools in a build, and under lib/gk once installed. NULL if it is in neither place.
static char *find_file(gk_plugin plugin) {
    static const char *const folders[] = {"", "../lib/gk/"};
    char tool[PATH_MAX] = "";
    if (readlink("/proc/self/exe", tool, sizeof tool - 1) <= 0) {
        return NULL;
    }
    strrchr(tool, '/')[1] = '\0';
    for (size_t at = 0; at < sizeof folders / sizeof *folders; at++) {
        char *path = gk_format_text("%s%slibgk-%s.so", tool, folders[at], plugins[plugin].name);
        if (access(path, F_OK) == 0) {
            return path;
        }
        free(path);
    }
    return NULL;
}

bool gk_plugin_is_built(gk_plugin plugin) {
    char *path = find_file(plugin);
    bool is_found = path != NULL;
    free(path);
    return is_found;
}

const void *gk_plugin_table(gk_plugin plugin, const char *symbol) {
    // An MPI library has plugins of its own, which look for its symbols.
    int mode = plugin == GK_PLUGIN_MPI ? RTLD_NOW | RTLD_GLOBAL : RTLD_LAZY;
    char *path = find_file(plugin);
    void *library = path ? dlopen(path, mode) : NULL;
    free(path);
    return library ? dlsym(library, symbol) : NULL;
}

const void *gk_plugin_for_file(gk_plugin plugin, const char *symbol, const char *name) {
    if (!gk_plugin_is_built(plugin)) {
        gk_fail(GK_EXIT_DATA,
                "%s needs %s, which this gk was built without; %s, then make gk again", name,
                plugins[plugin].library, plugins[plugin].remedy);
    }
    const void *table = gk_plugin_table(plugin, symbol);
    if (!table) {
        gk_fail(GK_EXIT_DEVICE, "%s needs %s, which cannot be loaded: %s", name,
                plugins[plugin].library, dlerror());
    }
    return table;
}
