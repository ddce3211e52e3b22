# The Python package. pip builds it into a wheel. With OARLOCK_BUILD_PYTHON it is also part of an
# ordinary build, as the target oarlock_python, and can be imported from <build folder>/python.

option(OARLOCK_BUILD_PYTHON "Build the Python package; Python_EXECUTABLE needs nanobind" OFF)
if(NOT OARLOCK_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir COMMAND_ERROR_IS_FATAL ANY
                OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

# tools/wheel.sh asks for the stable ABI of Python 3.10. The part of nanobind that needs more
# comes from the package nanobind-backend.
if(SKBUILD_SABI_VERSION)
  set(stable_abi BACKEND_MODULE nanobind_backend)
endif()
# With a domain of its own, the module shares no state with other packages that use nanobind.
nanobind_add_module(oarlock_python NB_DOMAIN oarlock NB_SUPPRESS_WARNINGS ${stable_abi}
                    lite/api/python/module.cc lite/api/python/onnx_parts.cc
                    lite/api/python/runners.cc)
target_link_libraries(oarlock_python PRIVATE oarlock_shared)
set(package ${PROJECT_BINARY_DIR}/python/oarlock)
set_target_properties(oarlock_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

if(NOT SKBUILD)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lite/api/python/oarlock/[!_]*
       ${PROJECT_SOURCE_DIR}/lite/api/python/oarlock/_*.*)
  file(MAKE_DIRECTORY ${package})
  foreach(source IN LISTS sources CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    cmake_path(GET source FILENAME name)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
  return()
endif()

# The library has the name that it has everywhere else, so a plugin built against an installed
# Oarlock binds to the wheel's copy and does not load a second one.
set_target_properties(oarlock PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS oarlock_python LIBRARY DESTINATION oarlock)
install(TARGETS oarlock oarlock_shared oarlock_check
        RUNTIME DESTINATION oarlock/bin LIBRARY DESTINATION oarlock/lib NAMELINK_SKIP)
if(OARLOCK_WHEEL_LICENSES)
  install(DIRECTORY ${OARLOCK_WHEEL_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
endif()
