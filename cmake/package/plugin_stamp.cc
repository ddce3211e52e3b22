// oarlock_add_plugin compiles this into every plugin, for lite::LoadPlugin to read.

#include "lite/core/version.h"

#pragma GCC visibility push(default)
extern "C" {

extern const char kOarlockPluginStamp[];
const char kOarlockPluginStamp[] = "oarlock-plugin-version=" OARLOCK_PLUGIN_VERSION;

// An address inside the copy of the library that the plugin's registrations go to.
const void* OarlockPluginLibrary() { return lite::Version().data(); }
}
#pragma GCC visibility pop
