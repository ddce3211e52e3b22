# The three rings of headers. Those listed here are installed, and what they declare is exported.
# All others are internals. Their boxes are compiled with hidden visibility, so a listed header in
# such a box marks its declarations with the macros of lite/platform/export.h.

# Sets `out` to the headers that match the patterns, from the source tree's root.
function(oarlock_glob_headers out)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1.h" OUTPUT_VARIABLE patterns)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
  set(${out} ${headers} PARENT_SCOPE)
endfunction()

# What an application includes, to load, run and look into a model. A tailored runtime has just
# these, which are enough to link a kernel in too.
oarlock_glob_headers(oarlock_application_headers
  lite/api/config lite/api/image lite/api/plugin lite/api/predictor lite/core/* lite/graph/graph
  lite/platform/export lite/platform/file lite/platform/file_stamp lite/runtime/report
  lite/api/generator)

# The kit: for kernels, operators, passes, importers, their tests, and tools that write models.
oarlock_glob_headers(oarlock_kit_headers
  lite/api/load lite/api/tuning lite/graph/* lite/platform/* lite/quantize/quantize
  lite/generate/decoder_graph
  lite/check/allocations lite/check/case lite/check/check lite/check/compare lite/check/gtest
  lite/formats/format lite/formats/placeholder lite/formats/proto_reader lite/formats/oar/writer
  lite/formats/onnx/mapping lite/formats/onnx/tensor_proto
  lite/formats/paddle/mapping lite/formats/paddle/program
  operators/* operators/passes/* backends/*/* kernels/common/* kernels/simd/*)
list(REMOVE_ITEM oarlock_kit_headers ${oarlock_application_headers}
     lite/platform/command_process.h lite/platform/isolation.h lite/platform/processor.h
     lite/platform/shared_library.h lite/platform/system_calls.h lite/platform/waiting.h)
