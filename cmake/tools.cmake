# The oarlock command.

find_package(fmt REQUIRED)
find_package(gflags REQUIRED)
find_path(OARLOCK_STB_DIR stb/stb_image.h REQUIRED)

oarlock_glob(sources tools/oarlock)
if(sources)
  add_executable(oarlock ${sources})
  oarlock_optimize(oarlock -Os)
  target_include_directories(oarlock SYSTEM PRIVATE ${OARLOCK_STB_DIR})
  target_link_libraries(oarlock PRIVATE oarlock_shared $<TARGET_NAME_IF_EXISTS:oarlock_check>
                                        gflags fmt::fmt nlohmann_json::nlohmann_json)
endif()
