# liboarlock_paddle_lite: Paddle-Lite's interface over liboarlock's public one. It is static, so only
# the programs that use it carry it. They get neither Oarlock's headers nor its need for C++20.

oarlock_glob(sources lite/paddle_lite)
add_library(oarlock_paddle_lite STATIC ${sources})
add_library(Oarlock::paddle_lite ALIAS oarlock_paddle_lite)
oarlock_optimize(oarlock_paddle_lite -Os)
set_target_properties(oarlock_paddle_lite PROPERTIES EXPORT_NAME paddle_lite UNITY_BUILD OFF)
target_include_directories(oarlock_paddle_lite INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lite/paddle_lite>)
target_compile_features(oarlock_paddle_lite INTERFACE cxx_std_11)
if(OARLOCK_TAILOR_LIST)
  target_compile_definitions(oarlock_paddle_lite PRIVATE OARLOCK_TAILORED)
endif()
# Once installed, it gets the kind of liboarlock that OarlockConfig.cmake picks.
target_link_libraries(oarlock_paddle_lite PRIVATE $<BUILD_INTERFACE:Oarlock::oarlock>)
if(NOT PROJECT_IS_TOP_LEVEL OR SKBUILD)
  set_target_properties(oarlock_paddle_lite PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
