// Code that needs a large or optional library is a plugin, libgk-NAME.so, which only the jobs that
// use it load. It is built from src/plugins/NAME, calls nothing of gk's, and exports constant
// tables of functions. Each table's header lies beside the code that calls it.
#ifndef GK_RUNTIME_PLUGIN_H
#define GK_RUNTIME_PLUGIN_H

#include "common/portable.h"

#include <stdbool.h>

GK_BEGIN_C

#define GK_PLUGIN_EXPORT __attribute__((visibility("default")))

typedef enum {
    GK_PLUGIN_ARROW,
    GK_PLUGIN_HDF5,
    GK_PLUGIN_ISAL,
    GK_PLUGIN_MPI,
    GK_PLUGIN_SIMDJSON,
    GK_PLUGIN_ZIP,
} gk_plugin;

bool gk_plugin_is_built(gk_plugin plugin);

// The table that the plugin exports under that name. NULL if the plugin was not built, or if it
// cannot be loaded, in which case dlerror() says why. Any thread may call it, and it stays loaded.
const void *gk_plugin_table(gk_plugin plugin, const char *symbol);

// The same, for reading or writing the file `name`. It fails where that returns NULL, and says how
// to get the plugin.
const void *gk_plugin_for_file(gk_plugin plugin, const char *symbol, const char *name);

GK_END_C

#endif
