# The oarlock command. That of a tailored runtime leaves out tools/oarlock/full.

find_package(gflags REQUIRED)
find_path(OARLOCK_STB_DIR stb/stb_image.h REQUIRED)

oarlock_glob(sources tools/oarlock)
if(OARLOCK_TAILOR_LIST)
  list(FILTER sources EXCLUDE REGEX "/tools/oarlock/full/")
  # The library exports none of this, so that its linker can drop what only the command needs.
  oarlock_glob(platform lite/platform)
  list(APPEND sources ${platform} lite/formats/placeholder.cc)
  list(FILTER sources EXCLUDE REGEX "/isolation[.]cc$")
else()
  list(APPEND sources lite/platform/${oarlock_system}/command_process.cc)
endif()
add_executable(oarlock ${sources})
oarlock_optimize(oarlock -Os)
if(NOT oarlock_generates)
  target_compile_definitions(oarlock PRIVATE OARLOCK_WITHOUT_GENERATOR)
endif()
target_include_directories(oarlock SYSTEM PRIVATE ${OARLOCK_STB_DIR})
target_link_libraries(oarlock PRIVATE oarlock_shared $<TARGET_NAME_IF_EXISTS:oarlock_check>
                                      nlohmann_json::nlohmann_json)
if(OARLOCK_TAILOR_LIST OR SKBUILD)
  # These go to machines that may have only the C and C++ run-time libraries.
  target_link_libraries(oarlock PRIVATE gflags_static)
else()
  target_link_libraries(oarlock PRIVATE gflags)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
  add_executable(lac_segment examples/lac/segment.cc)
  target_link_libraries(lac_segment PRIVATE oarlock_shared)
endif()
