# liboarlock_check: the engine that compares kernels with the host reference, and the generators of
# its cases. It is shared, so that every generator is there whichever a program names.

oarlock_glob(sources lite/check operators/cases)
add_library(oarlock_check SHARED ${sources} lite/runtime/thread_pool.cc
            lite/platform/${oarlock_system}/isolation.cc)
target_compile_options(oarlock_check PRIVATE -fvisibility=hidden)
oarlock_optimize(oarlock_check -O1)
# Inlined into its neighbours, its operator new would be paired with a sanitizer's operator delete.
set_source_files_properties(lite/check/allocations.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(oarlock_check PUBLIC oarlock_shared PRIVATE Threads::Threads)
add_library(Oarlock::check ALIAS oarlock_check)
set_target_properties(oarlock_check PROPERTIES INSTALL_RPATH $ORIGIN)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(oarlock_check PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
