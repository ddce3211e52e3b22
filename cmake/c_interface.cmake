# What oarlock.h needs besides its source, which is part of the box `api`.

if(NOT PROJECT_IS_TOP_LEVEL)
  # Programs include it without a folder.
  target_include_directories(oarlock_headers INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lite/api/c>)
endif()

# In a tailored runtime it is an archive beside the library, so only programs that call it carry it.
if(OARLOCK_TAILOR_LIST)
  get_target_property(sources oarlock_api SOURCES)
  list(FILTER sources EXCLUDE REGEX "/lite/api/c/")
  set_target_properties(oarlock_api PROPERTIES SOURCES "${sources}")

  add_library(oarlock_c STATIC lite/api/c/c_interface.cc)
  oarlock_optimize(oarlock_c -Os)
  set_target_properties(oarlock_c PROPERTIES EXPORT_NAME c)
  target_link_libraries(oarlock_c PUBLIC oarlock_shared)
  if(NOT oarlock_generates)
    target_compile_definitions(oarlock_c PRIVATE OARLOCK_WITHOUT_GENERATOR)
  endif()
  list(APPEND oarlock_libraries oarlock_c)
endif()

# An archive needs the C++ run-time library, which a C compiler does not link by itself.
set(oarlock_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER oarlock_cxx_runtime INCLUDE REGEX "^(stdc[+][+]|c[+][+]|m)$")
foreach(archive oarlock_static oarlock_c)
  if(TARGET ${archive})
    target_link_libraries(${archive} INTERFACE "$<$<LINK_LANGUAGE:C>:${oarlock_cxx_runtime}>")
  endif()
endforeach()
