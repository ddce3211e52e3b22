cmake_minimum_required(VERSION 3.22)
project(PaddleLitePrograms CXX)

set(CMAKE_CXX_STANDARD 11)
find_package(Oarlock REQUIRED)

foreach(program classify detect segment)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE Oarlock::paddle_lite)  # For paddle_light_api_shared.
endforeach()
