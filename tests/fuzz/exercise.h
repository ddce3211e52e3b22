#pragma once

// What the fuzzer does with a model, which is what an application would do.
//
// A .oar file can carry a whole test. A constant whose name is one of kInputNames becomes an
// input, and is fed its own values. The name of the first output may hold words of kSettings.

#include <array>
#include <string_view>

#include "lite/api/config.h"
#include "lite/graph/graph.h"

namespace lite::fuzz {

// They declare the whole shape, the rank and the channels, or nothing.
inline constexpr std::array<std::string_view, 3> kInputNames = {"input:fixed", "input:open",
                                                                "input:any"};
inline constexpr std::array<std::string_view, 4> kSettings = {"+host", "+older", "+plain",
                                                              "+threads"};

// Has small limits, so that what is slow or large is a fault.
Config ConfigFor(std::string_view model, std::string_view params = {});

// The model as it was imported, with nothing shared with the file.
Graph Import(std::string_view model, std::string_view params = {});

// Something that a declared input accepts.
Tensor SampleFor(const Value& input);

// Runs the graph on its inputs, on inputs of other shapes, and on the first again. Aborts if the
// last run does not end as the first did. A refusal at load is a lite::Error.
void Exercise(Graph graph, bool optimize = true);

// Makes a few tokens, and then a few more from another prompt.
void ExerciseGenerator(const Config& config);

}  // namespace lite::fuzz
