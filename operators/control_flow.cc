#include "operators/control_flow.h"

#include "lite/core/op_registry.h"
#include "operators/arguments.h"

namespace lite::operators {

void IfParam::Describe(Fields& f) {
  f.Input("Condition", Condition).OwnType();
  f.Input("Args", Args).Optional().OwnType();
  f.Output("Out", Out).OwnType();
  f.Attr("then_branch", then_branch);
  f.Attr("else_branch", else_branch);
}

void IfParam::InferShape() {
  EnsureOneElement(Condition, "Condition");
  LITE_ENSURE(then_branch != nullptr && else_branch != nullptr, "a branch is missing");
}

void LoopParam::Describe(Fields& f) {
  f.Input("TripCount", TripCount).Optional().OwnType();
  f.Input("Condition", Condition).Optional().OwnType();
  f.Input("Args", Args).Optional().OwnType();
  f.Output("Out", Out).OwnType();
  f.Attr("body", body);
  f.Attr("empty_stacks", empty_stacks);
  f.Attr("states", states);
  f.Attr("prologue", prologue);
  f.Attr("hoisted", hoisted);
}

void LoopParam::InferShape() {
  EnsureOneElement(TripCount, "TripCount");
  EnsureOneElement(Condition, "Condition");
  LITE_ENSURE(body != nullptr, "the body is missing");
  LITE_ENSURE(states >= 0 && states <= std::ssize(Args) && states <= std::ssize(Out), states,
              " states need as many inputs and outputs");
}

void ScanParam::Describe(Fields& f) {
  f.Input("Args", Args).OwnType();
  f.Output("Out", Out).OwnType();
  f.Attr("body", body);
  f.Attr("empty_stacks", empty_stacks);
  f.Attr("states", states);
  f.Attr("scanned", scanned);
  f.Attr("scan_input_axes", scan_input_axes);
  f.Attr("scan_input_directions", scan_input_directions);
  f.Attr("scan_output_axes", scan_output_axes);
  f.Attr("scan_output_directions", scan_output_directions);
  f.Attr("prologue", prologue);
  f.Attr("hoisted", hoisted);
}

void ScanParam::InferShape() {
  LITE_ENSURE(body != nullptr, "the body is missing");
  LITE_ENSURE(states >= 0 && scanned > 0 && states <= std::ssize(Args) - scanned &&
                  states <= std::ssize(Out),
              states, " states and ", scanned, " scanned inputs do not fit the node");
  const auto ensure_length = [](const Ints& list, int64_t length) {
    LITE_ENSURE(list.empty() || std::ssize(list) == length, "list ", list, " needs ", length,
                " entries");
  };
  ensure_length(scan_input_axes, scanned);
  ensure_length(scan_input_directions, scanned);
  ensure_length(scan_output_axes, std::ssize(Out) - states);
  ensure_length(scan_output_directions, std::ssize(Out) - states);
}

// They are impure because a subgraph may draw random numbers, or never end.
REGISTER_LITE_OP(if, IfParam).Doc("Runs one of two subgraphs.").DataDependent().Impure().Finalize();
REGISTER_LITE_OP(loop, LoopParam)
    .Doc("Runs a subgraph a number of times, or while a condition holds.")
    .DataDependent()
    .Impure()
    .Finalize();
REGISTER_LITE_OP(scan, ScanParam)
    .Doc("Runs a subgraph on each slice of some tensors.")
    .DataDependent()
    .Impure()
    .Finalize();

}  // namespace lite::operators
