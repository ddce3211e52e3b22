cmake_minimum_required(VERSION 3.22)
project(Classify C)

find_package(Oarlock REQUIRED)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE Oarlock::oarlock)
