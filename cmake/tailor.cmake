# Cuts the boxes down to the registrations of OARLOCK_TAILOR_LIST, a file that
# `oarlock opt --tailoring_out` wrote. tools/build.sh --tailor drives this.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${OARLOCK_TAILOR_LIST})
file(STRINGS ${OARLOCK_TAILOR_LIST} kept)
list(JOIN kept "|" kept)
file(CONFIGURE OUTPUT ${generated}/tailored.h @ONLY CONTENT [[
#pragma once
#include <string_view>
#include <type_traits>
#define OARLOCK_LISTS(line) \
  (std::bool_constant<std::string_view("|@kept@|").find("|" line "|") != std::string_view::npos>::value)
]])

include(${CMAKE_CURRENT_LIST_DIR}/plugin/parts.cmake)

# Models come as .oar files, which have been through the importers.
set(formats format placeholder oar/checksum oar/migrate oar/narrow_weights oar/reader)
list(TRANSFORM formats REPLACE "(.+)" "lite/formats/\\1.cc")
set_target_properties(oarlock_formats PROPERTIES SOURCES "${formats}")

# An application needs none of these, but for the definitions that are marked visible, so the linker
# may drop what the runtime itself does not call.
set(unexported core/case_registry core/deferred core/denormals core/device core/kernel_info
               core/kernel_registry core/kernel_runner core/kernel_selection core/logging core/names
               core/operator core/stop core/value_info
               graph/editor graph/infer graph/optimize graph/padding graph/pass)
# With one's own kernels inside, neither does it need the means to register them.
if(OARLOCK_TAILOR_PLUGIN)
  list(APPEND unexported core/fields core/kernel core/kernel_context core/op_registry core/shapes
                         core/symbolic_shape core/workers)
endif()
list(TRANSFORM unexported REPLACE "(.+)" "lite/\\1.cc")
set_property(SOURCE ${unexported} APPEND PROPERTY COMPILE_OPTIONS -fvisibility=hidden)

# Gold imports the math functions even of code that it drops, so these are built only if needed.
if(NOT OARLOCK_TAILOR_PLUGIN AND NOT kept MATCHES "/elements_")
  set_source_files_properties(backends/simd/element_math.cc backends/simd/element_rows.cc
                              kernels/simd/element_rows.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()
if(NOT OARLOCK_TAILOR_PLUGIN AND NOT kept MATCHES "grid_sample|affine_grid|col2im")
  set_source_files_properties(backends/simd/plane_sampler.cc kernels/simd/sample_planes.cc
                              PROPERTIES HEADER_FILE_ONLY ON)
endif()

foreach(box IN LISTS oarlock_boxes)
  # The linker may drop only what is not exported.
  if(NOT box MATCHES "_(core|graph|api)$")
    target_compile_options(${box} PRIVATE -fvisibility=hidden)
  endif()
  if(NOT box MATCHES "_backends")
    target_compile_definitions(${box} PRIVATE OARLOCK_TAILOR_HEADER="tailored.h")
    target_include_directories(${box} PRIVATE ${generated})
    # Link-time optimisation compiles only the code that is kept. The vector code stays out of it,
    # so that its loops are those of the full library.
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      target_compile_options(${box} PRIVATE -flto)
    endif()
  endif()
endforeach()

# Compiles OARLOCK_TAILOR_PLUGIN into `library`, cut down by the same list.
function(oarlock_link_plugin library)
  oarlock_add_plugin_parts(${library} ${OARLOCK_TAILOR_PLUGIN})
  target_compile_definitions(${library} PRIVATE OARLOCK_TAILOR_HEADER="tailored.h")
  target_include_directories(${library} PRIVATE ${generated})
  target_compile_options(${library} PRIVATE -O2 -fvisibility=hidden $<$<CXX_COMPILER_ID:GNU>:-flto>)
endfunction()
