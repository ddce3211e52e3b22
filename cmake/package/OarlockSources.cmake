# How the sources of one's own kernels are compiled.

# Sets `out` to whether `source` includes the SIMD layer, itself or through headers of its project.
function(_oarlock_is_vector_code out source)
  set(${out} OFF PARENT_SCOPE)
  set(waiting "${source}")
  set(seen "")
  while(waiting)
    list(POP_FRONT waiting file)
    if(file IN_LIST seen OR NOT EXISTS "${file}" OR IS_DIRECTORY "${file}")
      continue()
    endif()
    list(APPEND seen "${file}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    cmake_path(GET file PARENT_PATH folder)
    file(STRINGS "${file}" lines REGEX "^[ \t]*#[ \t]*include")
    string(REGEX MATCHALL "[\"<][^\">;]+[\">]" headers "${lines}")
    list(TRANSFORM headers REPLACE "[\"<>]" "")
    # SSE intrinsics are the same for every instruction set.
    list(REMOVE_ITEM headers backends/simd/sse.h)
    foreach(header IN LISTS headers)
      if(header MATCHES "^(backends|kernels)/simd/")
        set(${out} ON PARENT_SCOPE)
        return()
      elseif(NOT header MATCHES "^(lite|operators|backends|kernels)/")
        foreach(base IN ITEMS "${folder}" "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}"
                              "${PROJECT_SOURCE_DIR}/include")
          cmake_path(ABSOLUTE_PATH header BASE_DIRECTORY "${base}" NORMALIZE OUTPUT_VARIABLE path)
          list(APPEND waiting "${path}")
        endforeach()
      endif()
    endforeach()
  endwhile()
endfunction()

# Compiles the sources once more, for `isa`, with all that `target` is or will be given. The objects
# are joined into one whose symbols are all local, so that no name clashes with the first
# compilation's, and the linker cannot run one instruction set's copy of a function for another's.
function(_oarlock_add_isa target isa)
  string(SHA1 hash "${ARGN}")
  string(SUBSTRING ${hash} 0 6 hash)
  set(objects ${target}_${isa}_${hash})
  add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
  target_link_libraries(${objects} PRIVATE Oarlock::headers)
  target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  target_compile_definitions(${objects} PRIVATE OARLOCK_ISA_${isa} OARLOCK_FURTHER_ISA
                             $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  target_compile_options(${objects} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_OPTIONS>
                         $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${objects}.o)
  add_custom_command(OUTPUT ${joined} DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o ${joined} $<TARGET_OBJECTS:${objects}>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=* ${joined}
    COMMENT "Joining the ${isa} code of ${target}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE ${joined})
endfunction()

# oarlock_target_sources(TARGET SOURCES...)
#
# Like target_sources. But a source that includes the SIMD layer is compiled as the built-in vector
# kernels are: once for each instruction set that Oarlock was built with, and with their options.
function(oarlock_target_sources target)
  if(NOT ARGN)
    return()
  endif()
  target_sources(${target} PRIVATE ${ARGN})
  set(vector_sources "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    _oarlock_is_vector_code(is_vector_code "${source}")
    if(is_vector_code AND NOT source MATCHES "\\.(h|hh|hpp|inc)$")
      list(APPEND vector_sources "${source}")
    endif()
  endforeach()
  if(NOT vector_sources)
    return()
  endif()

  get_target_property(isas Oarlock::headers OARLOCK_ISAS)
  set(options $<$<NOT:$<CONFIG:Debug>>:-O2> -ffp-contract=off -fno-semantic-interposition -fno-lto)
  if(NEON IN_LIST isas)
    list(APPEND options $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
  endif()
  set_property(SOURCE ${vector_sources} APPEND PROPERTY COMPILE_OPTIONS ${options})
  set_property(SOURCE ${vector_sources} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  # The target's own compilation is for the oldest instruction set.
  list(REMOVE_ITEM isas "" SSE NEON)
  foreach(isa IN LISTS isas)
    _oarlock_add_isa(${target} ${isa} ${vector_sources})
  endforeach()
endfunction()
