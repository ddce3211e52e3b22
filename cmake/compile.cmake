# How the project's own sources are found and compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# No -march or -m<isa> flag belongs here. An inline function compiled both with and without one has
# a single symbol, and link order would decide whether an older CPU can run it. Vector code opens a
# target pragma instead.
add_compile_options(-Wall -Wextra)
if(WIN32)
  # A DLL has no visibility for the attributes to set. The stack is as large as on Linux.
  add_compile_options(-Wno-attributes -Wa,-mbig-obj)
  add_link_options(LINKER:--stack,8388608)
elseif(APPLE)
  add_link_options(LINKER:-dead_strip)
else()
  add_compile_options(-ffunction-sections -fdata-sections -fno-semantic-interposition)
  add_link_options(LINKER:--gc-sections LINKER:--as-needed)
endif()
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(OARLOCK_TAILOR_LIST)
  # Less prologue, padding and unwinding data. Loops keep their alignment, and exceptions their tables.
  set(for_size -fno-asynchronous-unwind-tables -fomit-frame-pointer -falign-functions=4
               $<$<CXX_COMPILER_ID:GNU>:-falign-jumps=4$<SEMICOLON>-fno-shrink-wrap-separate>)
  add_compile_options(${for_size})
  # With link-time optimisation, the code is generated under the linker's options.
  add_link_options(${for_size} -ffunction-sections -fdata-sections)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Or ccache could not reuse what was compiled with a precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()
if(OARLOCK_CPU_IS_ARM)
  add_compile_options(-Wno-psabi)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    add_compile_options(-mfpu=neon -mfloat-abi=hard)
    # Or readdir and stat fail on file systems whose offsets and inode numbers have 64 bits.
    add_compile_definitions(_FILE_OFFSET_BITS=64)
  endif()
endif()

# The folder of lite/platform that is built, and the one that is not.
if(WIN32)
  set(oarlock_system windows)
  set(oarlock_other_system posix)
else()
  set(oarlock_system posix)
  set(oarlock_other_system windows)
endif()

# Sets `out` to the .cc files in and under the given folders of the source tree.
function(oarlock_glob out)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/lite/platform/${oarlock_other_system}/")
  set(${out} ${sources} PARENT_SCOPE)
endfunction()

# Compiles `target` at `level`, such as -Os, in every configuration but Debug. Parsing the standard
# headers is nearly half of a file's compile time, so the targets of a level share them precompiled.
function(oarlock_optimize target level)
  set(option $<$<NOT:$<CONFIG:Debug>>:${level}>)
  target_compile_options(${target} PRIVATE ${option})
  get_target_property(type ${target} TYPE)
  if(CMAKE_DISABLE_PRECOMPILE_HEADERS)
    return()
  elseif(type STREQUAL "EXECUTABLE")
    # The header was compiled with -fPIC, and is of no use under -fPIE.
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
  set(shared oarlock_precompiled${level})
  if(NOT TARGET ${shared})
    file(CONFIGURE OUTPUT ${shared}.cc CONTENT "")
    add_library(${shared} OBJECT ${PROJECT_BINARY_DIR}/${shared}.cc)
    target_compile_options(${shared} PRIVATE ${option})
    target_precompile_headers(${shared} PRIVATE <algorithm> <array> <cmath> <cstring> <map> <memory>
                              <numeric> <optional> <span> <string> <unordered_map> <vector>)
  endif()
  target_precompile_headers(${target} REUSE_FROM ${shared})
endfunction()
