# Functions for projects that extend Oarlock. docs/extending.md shows them in use.

# The functions may be called from a folder where the variable is not set.
set_property(GLOBAL PROPERTY OARLOCK_VERSION ${Oarlock_VERSION})

include(${CMAKE_CURRENT_LIST_DIR}/OarlockSources.cmake)

# oarlock_add_plugin(NAME SOURCES...)
#
# Builds libNAME.so (libNAME.dll on Windows), for --plugin and lite::LoadPlugin, from sources
# that register kernels, operators, importer mappings, passes or targets.
function(oarlock_add_plugin name)
  list(REMOVE_ITEM ARGN SOURCES)
  add_library(${name} MODULE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin_stamp.cc)
  oarlock_target_sources(${name} ${ARGN})
  get_property(version GLOBAL PROPERTY OARLOCK_VERSION)
  target_compile_definitions(${name} PRIVATE OARLOCK_PLUGIN_VERSION="${version}")
  # Without a build type, CMake would not optimise, and the kernels would lose every race.
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
  # Two plugins may both have a class MyKernel, and each must call its own.
  target_link_options(${name} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic>)
  target_link_libraries(${name} PRIVATE Oarlock::shared)
endfunction()

# oarlock_add_kernel_test(NAME SOURCES...)
#
# Builds a GoogleTest program, and adds it to CTest, with one test for each kernel that the sources
# register. They may hold tests of their own too.
function(oarlock_add_kernel_test name)
  list(REMOVE_ITEM ARGN SOURCES)
  if(NOT TARGET GTest::gtest)
    find_package(GTest REQUIRED)
  endif()
  add_executable(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernel_test_main.cc)
  oarlock_target_sources(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Oarlock::check Oarlock::shared GTest::gtest)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
