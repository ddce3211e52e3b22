# cmake --install, the CMake package, the pkg-config file and CPack.

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries go, under the prefix")
include(GNUInstallDirs)

# The top-level names (lite, operators...) are too common to stand directly in /usr/include.
set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/oarlock)
include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)
set(rings application kit)
if(OARLOCK_TAILOR_LIST)
  set(include_dir ${CMAKE_INSTALL_INCLUDEDIR})
  set(rings application)
endif()
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Oarlock)

foreach(ring IN LISTS rings)
  foreach(header IN LISTS oarlock_${ring}_headers)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${include_dir}/${folder})
  endforeach()
endforeach()
# Programs include these without a folder.
oarlock_glob_headers(flat_headers lite/api/c/* lite/paddle_lite/*)
install(FILES ${flat_headers} DESTINATION ${include_dir})
if(OARLOCK_CPU_IS_ARM AND NOT OARLOCK_TAILOR_LIST)
  install(FILES ${OARLOCK_SSE2NEON_DIR}/sse2neon.h DESTINATION ${include_dir})
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/oarlock)

install(TARGETS oarlock_headers ${oarlock_libraries} oarlock_paddle_lite EXPORT Oarlock
        INCLUDES DESTINATION ${include_dir})
install(FILES ${oarlock_compiler_dlls} TYPE BIN)
if(TARGET oarlock_check)
  set_target_properties(oarlock_check PROPERTIES EXPORT_NAME check)
  install(TARGETS oarlock_check EXPORT Oarlock)
endif()
if(TARGET oarlock)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(oarlock PROPERTIES EXPORT_NAME command INSTALL_RPATH $ORIGIN/${bin_to_lib})
  install(TARGETS oarlock EXPORT Oarlock)
endif()

install(EXPORT Oarlock NAMESPACE Oarlock:: FILE OarlockTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(OarlockConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/OarlockConfigVersion.cmake DESTINATION ${package_dir})
install(DIRECTORY cmake/package/ DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
list(TRANSFORM oarlock_cxx_runtime PREPEND -l OUTPUT_VARIABLE pc_runtime)
list(JOIN pc_runtime " " pc_runtime)
set(pc_libs -loarlock)
if(TARGET oarlock_c)
  set(pc_libs "-loarlock_c -loarlock ${pc_runtime}")
endif()
function(oarlock_install_pc name description cflags libs)
  file(GENERATE OUTPUT ${name}.pc CONTENT "\
prefix=\${pcfiledir}/${pc_to_prefix}
libdir=\${prefix}/${CMAKE_INSTALL_LIBDIR}
includedir=\${prefix}/${include_dir}

Name: ${name}
Description: ${description}
Version: ${PROJECT_VERSION}
Cflags: -I\${includedir} ${cflags}
Libs: -L\${libdir} ${libs}
Libs.private: $<$<BOOL:${OARLOCK_WITH_GLOG}>:-lglog >-ldl -pthread ${pc_runtime}
")
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# oarlock.pc serves C and C++ alike, so it cannot say -std=c++20. A spec file tells GCC that for C++
# sources alone, and Clang is told not to mind the file.
install(FILES cmake/oarlock.specs DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
oarlock_install_pc(oarlock "${PROJECT_DESCRIPTION}" "\
-specs=\${pcfiledir}/oarlock.specs -Wno-unused-command-line-argument\
$<$<BOOL:${OARLOCK_WITH_X86}>: -DOARLOCK_WITH_X86>$<$<BOOL:${OARLOCK_WITH_ARM}>: -DOARLOCK_WITH_ARM>"
                   "${pc_libs}")
oarlock_install_pc(oarlock_c "Oarlock's C interface, with no flag but its folder" "" "${pc_libs}")
oarlock_install_pc(oarlock_paddle_lite "Paddle-Lite's interface, on Oarlock" ""
                   "-loarlock_paddle_lite -loarlock")

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME oarlock)
set(CPACK_PACKAGE_CONTACT "The Oarlock project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
if(CMAKE_CROSSCOMPILING)
  # dpkg-shlibdeps knows only the libraries that are installed here.
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${OARLOCK_DEBIAN_ARCH})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libstdc++6, libgoogle-glog-dev")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libgoogle-glog-dev)
endif()
include(CPack)
