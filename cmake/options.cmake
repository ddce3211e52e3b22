# What to build, and for which processor.

include(CMakeDependentOption)

set(OARLOCK_CPU_IS_X86 OFF)
set(OARLOCK_CPU_IS_ARM OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(OARLOCK_CPU_IS_X86 ON)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|armv[78])")
  set(OARLOCK_CPU_IS_ARM ON)
endif()

cmake_dependent_option(OARLOCK_WITH_X86 "Build the kX86 kernels" ON OARLOCK_CPU_IS_X86 OFF)
cmake_dependent_option(OARLOCK_WITH_ARM "Build the kARM kernels" ON OARLOCK_CPU_IS_ARM OFF)
option(OARLOCK_WITH_GLOG "Log through glog" ON)
option(OARLOCK_BUILD_TOOLS "Build the oarlock command" ${PROJECT_IS_TOP_LEVEL})
if(PROJECT_IS_TOP_LEVEL)
  find_package(GTest QUIET)
endif()
cmake_dependent_option(OARLOCK_BUILD_TESTS "Build the tests and microbenchmarks" ON
                       "PROJECT_IS_TOP_LEVEL;GTest_FOUND" OFF)
cmake_dependent_option(OARLOCK_BUILD_FUZZER "Build the fuzzer, which needs Clang" OFF
                       OARLOCK_BUILD_TESTS OFF)
set(OARLOCK_SKIP_ISAS "" CACHE STRING "Instruction sets to leave out, such as AVX512")
set(OARLOCK_TAILOR_LIST "" CACHE FILEPATH "The only operators and kernels to build in")
set(OARLOCK_TAILOR_PLUGIN "" CACHE STRING "Sources and libraries to link into a tailored runtime")

# Every file of backends/simd and kernels/simd is compiled once for each of these.
set(OARLOCK_ISAS "")
if(OARLOCK_WITH_X86)
  set(OARLOCK_ISAS SSE AVX2 AVX512)
elseif(OARLOCK_WITH_ARM)
  set(OARLOCK_ISAS NEON)
endif()
list(REMOVE_ITEM OARLOCK_ISAS "" ${OARLOCK_SKIP_ISAS})

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug" FORCE)
  endif()
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()
# Without this, ccache passes over everything that uses a precompiled header.
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "(^|/)ccache$")
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros)
endif()
