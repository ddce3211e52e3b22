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
if(OARLOCK_CPU_IS_ARM AND NOT OARLOCK_TAILOR_LIST)
  install(FILES ${OARLOCK_SSE2NEON_DIR}/sse2neon.h DESTINATION ${include_dir})
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/oarlock)

install(TARGETS oarlock_headers ${oarlock_libraries} EXPORT Oarlock
        INCLUDES DESTINATION ${include_dir})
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
file(GENERATE OUTPUT oarlock.pc CONTENT "\
prefix=\${pcfiledir}/${pc_to_prefix}
libdir=\${prefix}/${CMAKE_INSTALL_LIBDIR}
includedir=\${prefix}/${include_dir}

Name: Oarlock
Description: ${PROJECT_DESCRIPTION}
Version: ${PROJECT_VERSION}
Cflags: -std=c++20 -I\${includedir}\
$<$<BOOL:${OARLOCK_WITH_X86}>: -DOARLOCK_WITH_X86>$<$<BOOL:${OARLOCK_WITH_ARM}>: -DOARLOCK_WITH_ARM>
Libs: -L\${libdir} -loarlock
Libs.private: $<$<BOOL:${OARLOCK_WITH_GLOG}>:-lglog >-ldl -pthread
")
install(FILES ${PROJECT_BINARY_DIR}/oarlock.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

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
