# find_package(Oarlock) gives:
#
#   Oarlock::oarlock   The shared library; the static one if Oarlock_USE_STATIC_LIBS is on, or if
#                      that is unset and BUILD_SHARED_LIBS is explicitly off.
#   Oarlock::paddle_lite
#                      paddle_api.h, on top of Oarlock::oarlock.
#   Oarlock::shared, Oarlock::static, Oarlock::command
#   The functions of OarlockFunctions.cmake.

if(NOT TARGET Oarlock::oarlock)
  # Only the static library hands these on to its users.
  find_package(Threads QUIET)
  find_package(glog QUIET)
  include(${CMAKE_CURRENT_LIST_DIR}/OarlockTargets.cmake)

  add_library(Oarlock::oarlock INTERFACE IMPORTED)
  if(Oarlock_USE_STATIC_LIBS OR
     (NOT DEFINED Oarlock_USE_STATIC_LIBS AND DEFINED BUILD_SHARED_LIBS AND NOT BUILD_SHARED_LIBS))
    target_link_libraries(Oarlock::oarlock INTERFACE Oarlock::static)
  else()
    target_link_libraries(Oarlock::oarlock INTERFACE Oarlock::shared)
  endif()
  if(TARGET Oarlock::c)  # A tailored runtime's oarlock.h.
    target_link_libraries(Oarlock::oarlock INTERFACE Oarlock::c)
  endif()
  target_link_libraries(Oarlock::paddle_lite INTERFACE $<LINK_ONLY:Oarlock::oarlock>)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/OarlockFunctions.cmake)
