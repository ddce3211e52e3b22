cmake_minimum_required(VERSION 3.22)
project(OpenCLTarget CXX)

find_package(Oarlock REQUIRED)
find_package(OpenCL REQUIRED)
enable_testing()

set(sources device.cc program.cc elementwise.cc products.cc pool.cc reshape.cc)
oarlock_add_plugin(opencl ${sources})
oarlock_add_kernel_test(opencl_test ${sources})
target_link_libraries(opencl PRIVATE OpenCL::OpenCL)
target_link_libraries(opencl_test PRIVATE OpenCL::OpenCL)
