# zig's Clang and linker, which bring the headers of macOS's C library, and libc++.

set(OARLOCK_CROSS macos)
include(${CMAKE_CURRENT_LIST_DIR}/cross_libraries.cmake)

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER ${oarlock_cross}/bin/cc)
set(CMAKE_CXX_COMPILER ${oarlock_cross}/bin/c++)
set(CMAKE_AR ${oarlock_cross}/bin/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${oarlock_cross}/bin/ranlib CACHE FILEPATH "")
# Only installing would use it.
set(CMAKE_INSTALL_NAME_TOOL install_name_tool CACHE FILEPATH "")
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
