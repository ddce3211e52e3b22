cmake_minimum_required(VERSION 3.22)
project(Oarlock VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Neural network inference on CPUs, with pluggable kernels")

include(cmake/options.cmake)
include(cmake/compile.cmake)
include(cmake/library.cmake)
include(cmake/check.cmake OPTIONAL)

if(OARLOCK_BUILD_TOOLS)
  include(cmake/tools.cmake)
endif()
if(OARLOCK_BUILD_TESTS)
  include(cmake/tests.cmake)
endif()
include(cmake/python.cmake OPTIONAL)
