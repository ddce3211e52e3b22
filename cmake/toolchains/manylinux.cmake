# conda-forge's GCC with the headers and libraries of glibc 2.28, for tools/wheel.sh.

set(OARLOCK_CROSS manylinux_${CMAKE_SYSTEM_PROCESSOR})
include(${CMAKE_CURRENT_LIST_DIR}/cross_libraries.cmake)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_C_COMPILER ${oarlock_cross}/gcc/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${oarlock_cross}/gcc/bin/${CMAKE_SYSTEM_PROCESSOR}-conda-linux-gnu-g++)

# There, libstdc++ is the shared one of GCC 8, followed by the compiler's own static one for what
# that lacks. So a process has one C++ run-time library, the system's, and exceptions can pass
# between the module, the library and plugins.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "\"-L${oarlock_cross}/runtime\" -pthread -Wl,--exclude-libs,ALL")
endforeach()
