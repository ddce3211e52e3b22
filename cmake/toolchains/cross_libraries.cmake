# Finds libraries only in build/cross/${OARLOCK_CROSS}, which tools/setup.sh fills.

get_filename_component(oarlock_root ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
set(oarlock_cross ${oarlock_root}/build/cross/${OARLOCK_CROSS})
if(NOT EXISTS ${oarlock_cross}/include)
  message(FATAL_ERROR "The libraries are missing. Run tools/setup.sh ${OARLOCK_CROSS}")
endif()

list(APPEND CMAKE_FIND_ROOT_PATH ${oarlock_cross} ${CMAKE_PREFIX_PATH})
list(APPEND CMAKE_SYSTEM_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# Only the variant of gflags that has threads is built there.
set(GFLAGS_NOTHREADS OFF)
