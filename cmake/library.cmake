# liboarlock. Each box of the architecture is an object library, compiled once for both the shared
# and the static library.

find_package(Threads REQUIRED)
find_path(OARLOCK_PROTOZERO_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(OARLOCK_XXHASH_DIR xxhash.h REQUIRED)
find_package(nlohmann_json REQUIRED)

# What every user of the headers needs.
add_library(oarlock_headers INTERFACE)
add_library(Oarlock::headers ALIAS oarlock_headers)
set_target_properties(oarlock_headers PROPERTIES EXPORT_NAME headers OARLOCK_ISAS "${OARLOCK_ISAS}"
                                                 EXPORT_PROPERTIES OARLOCK_ISAS)
target_include_directories(oarlock_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(oarlock_headers INTERFACE cxx_std_20)
target_compile_definitions(oarlock_headers INTERFACE
  $<$<BOOL:${OARLOCK_WITH_X86}>:OARLOCK_WITH_X86> $<$<BOOL:${OARLOCK_WITH_ARM}>:OARLOCK_WITH_ARM>)

if(MINGW)
  # GCC spills AVX registers with aligned moves, but cannot align the stack for them on Windows.
  target_compile_options(oarlock_headers INTERFACE -Wa,-muse-unaligned-vector-move)
endif()

if(OARLOCK_CPU_IS_ARM)
  find_path(OARLOCK_SSE2NEON_DIR sse2neon.h PATH_SUFFIXES sse2neon
            HINTS ${PROJECT_SOURCE_DIR}/build/sse2neon/include CMAKE_FIND_ROOT_PATH_BOTH REQUIRED)
  target_include_directories(oarlock_headers SYSTEM INTERFACE
                             $<BUILD_INTERFACE:${OARLOCK_SSE2NEON_DIR}>)
endif()

find_program(OARLOCK_FLATC flatc REQUIRED)
find_path(OARLOCK_FLATBUFFERS_DIR flatbuffers/flatbuffers.h REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(schema ${PROJECT_SOURCE_DIR}/lite/formats/oar/schema.fbs)
add_custom_command(OUTPUT ${generated}/lite/formats/oar/schema_generated.h DEPENDS ${schema}
  COMMAND ${OARLOCK_FLATC} --cpp --scoped-enums -o ${generated}/lite/formats/oar ${schema} VERBATIM)
add_custom_target(oarlock_generated DEPENDS ${generated}/lite/formats/oar/schema_generated.h)

set(oarlock_boxes "")
set(oarlock_dependencies Threads::Threads ${CMAKE_DL_LIBS})
if(WIN32)
  list(APPEND oarlock_dependencies synchronization)
endif()

# These mostly wait for memory, so a third copy is not worth its size. AVX2's kernels serve instead.
set(oarlock_not_for_avx512 axis_filter box_copy cast_rows element_math element_rows fold movement
                           plane_sampler pool_indices quantize_channels ranking resize_axes
                           sample_planes)
list(JOIN oarlock_not_for_avx512 "|" oarlock_not_for_avx512)
set(oarlock_not_for_avx512 "/simd/(${oarlock_not_for_avx512})[.]cc$")

# oarlock_add_box(NAME LEVEL [INTERNAL] FOLDERS folder... [DEFINE macro...] [OPTIONS flag...]
#                 [USES target...])
#
# An INTERNAL box exports only what its installed headers mark: see headers.cmake.
function(oarlock_add_box name level)
  cmake_parse_arguments(PARSE_ARGV 2 box "INTERNAL" "" "FOLDERS;DEFINE;OPTIONS;USES")
  oarlock_glob(sources ${box_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/(lite/api/python|operators/cases)/")
  list(FILTER sources EXCLUDE REGEX "/${oarlock_system}/(command_process|isolation)[.]cc$")
  if(name MATCHES "_avx512$")
    list(FILTER sources EXCLUDE REGEX ${oarlock_not_for_avx512})
  endif()
  if(NOT sources)
    return()
  endif()
  set(target oarlock_${name})
  add_library(${target} OBJECT ${sources})
  oarlock_optimize(${target} ${level})
  target_compile_definitions(${target} PRIVATE OARLOCK_BUILTIN ${box_DEFINE})
  target_compile_options(${target} PRIVATE ${box_OPTIONS}
                         $<$<BOOL:${box_INTERNAL}>:-fvisibility=hidden>)
  target_link_libraries(${target} PRIVATE oarlock_headers ${box_USES})
  if(OARLOCK_BUILD_FUZZER)
    # Tracing comparisons helps the fuzzer through a file's syntax, and only slows arithmetic.
    target_compile_options(${target} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table
                           $<$<STREQUAL:${name},formats>:-fsanitize-coverage=trace-cmp>)
  endif()
  set(oarlock_boxes ${oarlock_boxes} ${target} PARENT_SCOPE)
endfunction()

if(OARLOCK_WITH_GLOG)
  find_package(glog REQUIRED)
  list(APPEND oarlock_dependencies glog::glog)
  set_source_files_properties(lite/core/logging.cc PROPERTIES
    COMPILE_DEFINITIONS "OARLOCK_WITH_GLOG;$<TARGET_PROPERTY:glog::glog,INTERFACE_COMPILE_DEFINITIONS>"
    INCLUDE_DIRECTORIES $<TARGET_PROPERTY:glog::glog,INTERFACE_INCLUDE_DIRECTORIES>)
endif()
set_source_files_properties(lite/core/version.cc PROPERTIES
  COMPILE_DEFINITIONS OARLOCK_VERSION="${PROJECT_VERSION}")

set(machine "")
if(OARLOCK_WITH_X86)
  set(machine x86)
elseif(OARLOCK_WITH_ARM)
  set(machine arm)
endif()

# Vector code says where it wants a fused multiply-add. GCC's first scheduling pass spills the
# accumulators of a NEON tile, and so does its deferring of expressions (TER). The second scheduling
# pass scatters the tile's loads among the multiply-adds, and an in-order core stalls at each.
set(vector_options -ffp-contract=off)
if(OARLOCK_CPU_IS_ARM AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND vector_options -fno-schedule-insns)
  # GCC 12 takes these options from a precompiled header rather than from the command line.
  set_source_files_properties(backends/simd/gemm.cc backends/simd/half_gemm.cc
    backends/simd/integer_tile.cc backends/simd/low_bit_product.cc PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-fno-schedule-insns2;-fno-tree-ter")
endif()

if(NOT OARLOCK_CPU_IS_ARM AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # On x86, that deferring moves the sums of a 16-bit tile from register to register.
  set_source_files_properties(backends/simd/half_gemm.cc PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -fno-tree-ter)
endif()

# Files that are compiled for size, in boxes that are compiled for speed.
if(NOT CMAKE_UNITY_BUILD)
  # These only hand a Param to a backend routine, once in a run.
  set(glue attention clipped_conv conv elementwise half low_bit matmul pool product
           quantized_batch_matmul quantized_conv)
  list(TRANSFORM glue PREPEND kernels/simd/)
  # These run while a model is loaded or compiled.
  set(loading core/attribute core/device core/kernel_registry core/registry runtime/compiler
              runtime/lowering/precision runtime/lowering/widen runtime/model runtime/picker
              runtime/schedule)
  list(TRANSFORM loading PREPEND lite/)
  set(small ${glue} ${loading})
  list(TRANSFORM small APPEND .cc)
  set_source_files_properties(${small} PROPERTIES
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os> SKIP_PRECOMPILE_HEADERS ON)
endif()

# Code that runs while a model loads is compiled for size.
set(framework_level -O2)
if(OARLOCK_TAILOR_LIST)
  set(framework_level -Os)
endif()
oarlock_add_box(platform -Os FOLDERS lite/platform)
oarlock_add_box(core ${framework_level} FOLDERS lite/core)
oarlock_add_box(graph -Os FOLDERS lite/graph)
oarlock_add_box(runtime ${framework_level} INTERNAL FOLDERS lite/runtime)
oarlock_add_box(formats -Os INTERNAL FOLDERS lite/formats USES nlohmann_json::nlohmann_json)
target_include_directories(oarlock_formats SYSTEM PRIVATE
                           ${generated} ${OARLOCK_FLATBUFFERS_DIR} ${OARLOCK_PROTOZERO_DIR}
                           ${OARLOCK_XXHASH_DIR})
# Every weight of a .oar file goes through the checksum.
set_source_files_properties(lite/formats/oar/checksum.cc PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(oarlock_formats oarlock_generated)
oarlock_add_box(api -Os INTERNAL FOLDERS lite/api)
if(NOT OARLOCK_TAILOR_LIST)
  oarlock_add_box(quantize -Os INTERNAL FOLDERS lite/quantize)
endif()
# A tailored runtime has the generator only if one of its models is a decoder.
set(oarlock_generates ON)
if(OARLOCK_TAILOR_LIST)
  file(STRINGS ${OARLOCK_TAILOR_LIST} oarlock_generates REGEX "^api generator$")
endif()
if(oarlock_generates)
  oarlock_add_box(generate -Os INTERNAL FOLDERS lite/generate USES nlohmann_json::nlohmann_json)
  # It goes through every logit of every token.
  set_source_files_properties(lite/generate/sampler.cc PROPERTIES
    COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endif()
oarlock_add_box(operators -Os FOLDERS operators)
# The headers of this pass are not installed, so its parts are not exported.
oarlock_glob(padding_pass operators/passes/padding)
set_property(SOURCE ${padding_pass} APPEND PROPERTY COMPILE_OPTIONS -fvisibility=hidden)
oarlock_add_box(backends -O2 FOLDERS backends/host)
oarlock_add_box(kernels -O2 INTERNAL FOLDERS kernels/host)
oarlock_add_box(kernels_common -O2 FOLDERS kernels/common)
oarlock_add_box(fusions -Os INTERNAL FOLDERS kernels/fusions)
if(machine)
  oarlock_add_box(backends_${machine} -O2 FOLDERS backends/${machine} OPTIONS ${vector_options})
  oarlock_add_box(kernels_${machine} -O2 FOLDERS kernels/${machine})
endif()
foreach(isa IN LISTS OARLOCK_ISAS)
  string(TOLOWER ${isa} suffix)
  oarlock_add_box(backends_${suffix} -O2 FOLDERS backends/simd
                  DEFINE OARLOCK_ISA_${isa} OPTIONS ${vector_options})
  if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT SKBUILD)
    # The loops that are tested and simulated must be the ones that users get.
    set_target_properties(oarlock_backends_${suffix} PROPERTIES UNITY_BUILD OFF)
  endif()
  oarlock_add_box(kernels_${suffix} -O2 FOLDERS kernels/simd DEFINE OARLOCK_ISA_${isa})
endforeach()

if(OARLOCK_TAILOR_LIST)
  include(${CMAKE_CURRENT_LIST_DIR}/tailor.cmake)
endif()
list(TRANSFORM oarlock_boxes REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE oarlock_objects)

add_library(oarlock_shared SHARED ${oarlock_objects})
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
if(WIN32)
  target_link_options(oarlock_shared PRIVATE
    LINKER:--version-script=${exports} LINKER:--export-all-symbols)
elseif(NOT APPLE)
  target_link_options(oarlock_shared PRIVATE
    LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions)
  # Clang links a sanitizer's run-time library into programs only.
  if(NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
    target_link_options(oarlock_shared PRIVATE LINKER:--no-undefined)
  endif()
endif()
set_target_properties(oarlock_shared PROPERTIES EXPORT_NAME shared LINK_DEPENDS ${exports})
set(oarlock_libraries oarlock_shared)

# Much code round the vector loops comes out the same for every instruction set, and gold folds it.
# Nothing in the library compares the addresses of functions.
if((OARLOCK_WITH_X86 OR OARLOCK_TAILOR_LIST) AND CMAKE_SYSTEM_NAME STREQUAL "Linux"
   AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize|fuse-ld")
  include(CheckLinkerFlag)
  set(folding -fuse-ld=gold LINKER:--icf=all LINKER:--icf-iterations=5 LINKER:-O2)
  check_linker_flag(CXX "${folding}" OARLOCK_LINKER_FOLDS_CODE)
  if(OARLOCK_LINKER_FOLDS_CODE)
    target_link_options(oarlock_shared PRIVATE ${folding})
  endif()
endif()

# A tailored runtime is a single shared object.
if(OARLOCK_TAILOR_LIST)
  target_link_options(oarlock_shared PRIVATE -flto=auto $<$<CXX_COMPILER_ID:GNU>:-flto-partition=one>)
  oarlock_link_plugin(oarlock_shared)
else()
  set_target_properties(oarlock_shared PROPERTIES
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

if(NOT OARLOCK_TAILOR_LIST AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # A linker takes from an archive only the members that something refers to, and nothing refers to
  # a registration. With a single member, every way of linking the archive gets all kernels.
  set(whole ${PROJECT_BINARY_DIR}/oarlock.o)
  add_custom_command(OUTPUT ${whole} DEPENDS ${oarlock_boxes} ${oarlock_objects}
    COMMAND ${CMAKE_LINKER} -r -o ${whole} ${oarlock_objects} COMMAND_EXPAND_LISTS VERBATIM)
  add_library(oarlock_static STATIC ${whole})
  add_library(Oarlock::static ALIAS oarlock_static)
  set_target_properties(oarlock_static PROPERTIES EXPORT_NAME static)
  list(APPEND oarlock_libraries oarlock_static)
endif()

foreach(library IN LISTS oarlock_libraries)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME oarlock LINKER_LANGUAGE CXX)
  target_link_libraries(${library} PUBLIC oarlock_headers PRIVATE ${oarlock_dependencies})
endforeach()
if(MINGW)
  # Windows looks for the compiler's run-time libraries beside the program.
  foreach(name libstdc++-6.dll libgcc_s_seh-1.dll libwinpthread-1.dll)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
                    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
    file(COPY ${path} DESTINATION ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    list(APPEND oarlock_compiler_dlls ${path})
  endforeach()
endif()
add_library(Oarlock::shared ALIAS oarlock_shared)
if(PROJECT_IS_TOP_LEVEL OR BUILD_SHARED_LIBS OR NOT TARGET oarlock_static)
  add_library(Oarlock::oarlock ALIAS oarlock_shared)
else()
  add_library(Oarlock::oarlock ALIAS oarlock_static)
endif()
