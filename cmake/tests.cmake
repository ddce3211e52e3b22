# One GoogleTest binary for each tests/**/*_test.cc, and one Google Benchmark program for each
# tools/benchmarks/*.cc. The programs are built only when asked for by name.

enable_testing()
find_package(GTest REQUIRED)

add_library(oarlock_test_dependencies INTERFACE)
target_compile_definitions(oarlock_test_dependencies INTERFACE
                           OARLOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising GoogleTest's macros takes far longer than running them. -fPIC matches the precompiled
# header.
target_compile_options(oarlock_test_dependencies INTERFACE -O0 -fPIC)
target_link_libraries(oarlock_test_dependencies INTERFACE
  oarlock_shared oarlock_check GTest::gmock GTest::gtest
  nlohmann_json::nlohmann_json)

oarlock_glob(sources tests/support)
add_library(oarlock_test_support STATIC ${sources})
target_link_libraries(oarlock_test_support PRIVATE oarlock_test_dependencies)
target_precompile_headers(oarlock_test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h>)

oarlock_glob(sources tests)
list(FILTER sources INCLUDE REGEX "_test\\.cc$")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  if(TARGET ${name})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set(name ${folder}_${name})
  endif()
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE oarlock_test_support oarlock_test_dependencies
                                        GTest::gmock_main)
  target_precompile_headers(${name} REUSE_FROM oarlock_test_support)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  if(NOT name STREQUAL kernels_test)
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()

# The command's reading of a photograph, here so that the cross builds run it too.
target_sources(orientation_test PRIVATE tools/oarlock/orientation.cc)
if(TARGET oarlock)
  add_test(NAME rotated_photograph_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND oarlock run
           examples/digits/digits.onnx tests/data/seven_rotated_by_exif.jpg --top=1)
  set_tests_properties(rotated_photograph_test PROPERTIES PASS_REGULAR_EXPRESSION "^7 ")
endif()

target_sources(paddle_cases_test PRIVATE tools/oarlock/npy.cc tools/oarlock/text.cc)

target_link_libraries(paddle_api_test PRIVATE oarlock_paddle_lite)

target_sources(outside_operator_test PRIVATE examples/plugin/soft_cap.cc)

# Internals that the library does not export.
target_sources(threads_test PRIVATE lite/runtime/thread_pool.cc)
target_sources(oar_test PRIVATE lite/formats/oar/checksum.cc)

if(WIN32)
  # A program's operator new does not reach into DLLs.
  target_sources(heap_test PRIVATE ${oarlock_objects})
  target_link_options(heap_test PRIVATE -static)
  target_link_libraries(heap_test PRIVATE ${oarlock_dependencies})
endif()

# The programs that start threads, which are all that the tsan preset has to build and run.
add_custom_target(threaded_tests DEPENDS threads_test serving_test random_graph_test kernels_test)
set_tests_properties(threads_test serving_test random_graph_test PROPERTIES LABELS threaded)

# An emulator or a sanitizer is some twenty times slower.
set(fewer_cases "")
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  set(fewer_cases OARLOCK_CHECK_CASES=20 OARLOCK_CHECK_THREADS=3)
elseif(CMAKE_CROSSCOMPILING OR CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  set(fewer_cases OARLOCK_CHECK_CASES=30)
endif()
if(fewer_cases)
  set_tests_properties(heap_test PROPERTIES ENVIRONMENT OARLOCK_TEST_THINNING=97)
endif()

# kernels_test takes as long as all the others together, so it runs in parts, which start first.
foreach(part RANGE 3)
  add_test(NAME kernels_test_${part} COMMAND kernels_test)
  set_tests_properties(kernels_test_${part} PROPERTIES LABELS threaded COST 100
    ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${part};${fewer_cases}")
endforeach()

# The tutorial's kernels, here so that the cross builds run them too.
oarlock_glob(sources examples/plugin)
oarlock_add_kernel_test(tutorial_test ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cc$")
oarlock_add_plugin(tutorial_plugin ${sources})

# The AVX-512 kernels through SIMDe, for a CPU that lacks the instructions.
find_path(OARLOCK_SIMDE_DIR simde/x86/avx512.h)
if(AVX512 IN_LIST OARLOCK_ISAS AND OARLOCK_SIMDE_DIR AND NOT WIN32)
  oarlock_glob(sources backends/simd kernels/simd)
  list(FILTER sources EXCLUDE REGEX ${oarlock_not_for_avx512})
  oarlock_add_kernel_test(avx512_emulated_test)
  target_sources(avx512_emulated_test PRIVATE ${sources})
  target_compile_definitions(avx512_emulated_test PRIVATE OARLOCK_ISA_AVX512_EMULATED)
  target_compile_options(avx512_emulated_test PRIVATE -O1 -Wno-psabi)
  target_include_directories(avx512_emulated_test SYSTEM PRIVATE ${OARLOCK_SIMDE_DIR})
  set_target_properties(avx512_emulated_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 20)
endif()

if(OARLOCK_BUILD_FUZZER)
  oarlock_glob(sources tests/fuzz)
  set(readers tools/oarlock/npy.cc tools/oarlock/orientation.cc tools/oarlock/text.cc)
  add_executable(fuzzer ${sources} ${readers}
                 kernels/host/numbers.cc lite/formats/oar/checksum.cc
                 lite/check/recipe.cc lite/check/trial.cc)
  oarlock_optimize(fuzzer -O1)
  set_source_files_properties(${readers} PROPERTIES
                              COMPILE_OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE oarlock_shared oarlock_check)
  foreach(target onnx paddle pir nb oar npy exif tuning generate run)
    add_test(NAME fuzz_${target}_corpus COMMAND fuzzer --target=${target} -runs=0 -timeout=60
             -malloc_limit_mb=256 ${PROJECT_SOURCE_DIR}/tests/fuzz/corpus/${target})
  endforeach()
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  oarlock_glob(sources tools/benchmarks)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    oarlock_optimize(${name} -O2)
    target_link_libraries(${name} PRIVATE oarlock_shared benchmark::benchmark_main)
  endforeach()
endif()
