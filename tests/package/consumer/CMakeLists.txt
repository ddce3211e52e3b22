cmake_minimum_required(VERSION 3.22)
project(Consumer CXX)

if(OARLOCK_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Oarlock GIT_REPOSITORY ${OARLOCK_GIT_URL} GIT_TAG ${OARLOCK_GIT_TAG})
  FetchContent_MakeAvailable(Oarlock)
else()
  find_package(Oarlock 0.1 REQUIRED)
endif()

add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE Oarlock::oarlock)
