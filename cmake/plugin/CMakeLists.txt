# Builds the sources of `tools/build.sh --plugin` as a plugin, with which `opt` reads the models.

cmake_minimum_required(VERSION 3.22)
project(Plugin CXX)

find_package(Oarlock REQUIRED)
include(parts.cmake)
oarlock_add_plugin(plugin)
oarlock_add_plugin_parts(plugin ${PARTS})
