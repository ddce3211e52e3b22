# Debian's cross compiler, with the libraries that `tools/setup.sh PRESET` unpacks under build/.

get_filename_component(oarlock_root ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
set(oarlock_sysroot ${oarlock_root}/build/sysroot/${OARLOCK_PRESET})
if(NOT EXISTS ${oarlock_sysroot}/packages)
  message(FATAL_ERROR "The sysroot is missing. Run tools/setup.sh ${OARLOCK_PRESET}")
endif()

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${CMAKE_LIBRARY_ARCHITECTURE}-gcc)
set(CMAKE_CXX_COMPILER ${CMAKE_LIBRARY_ARCHITECTURE}-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${oarlock_root}/tools/emulate.sh ${OARLOCK_PRESET})

list(APPEND CMAKE_FIND_ROOT_PATH ${oarlock_sysroot} ${CMAKE_PREFIX_PATH})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# Where the linker finds the libraries that other libraries need.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "")
  foreach(folder usr/lib lib)
    string(APPEND CMAKE_${kind}_LINKER_FLAGS_INIT
           " \"-Wl,-rpath-link,${oarlock_sysroot}/${folder}/${CMAKE_LIBRARY_ARCHITECTURE}\"")
  endforeach()
endforeach()
