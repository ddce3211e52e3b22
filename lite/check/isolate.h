#pragma once

#include <array>
#include <string>
#include <string_view>

#include "lite/core/function_ref.h"

namespace lite::check {

// Text of a fixed size, which can lie in memory that two processes share.
class SharedText {
 public:
  void Set(std::string_view text);
  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 32768> text_{};
  size_t size_ = 0;
};

// What a child process has done so far. It is still there when the child crashes.
struct Progress {
  int cases = 0;
  bool hung = false;
  SharedText allocating;   // The inputs of the first run that used the heap.
  SharedText recipe;       // The recipe of the current case.
  SharedText description;  // The current case, in words.
  SharedText stage;        // What is being done, as in "in run 2, the kernel ".
  SharedText refusal;      // Why the last skipped case was skipped.
  SharedText failure;
};

// Calls `work` in a child process. A crash, an exception or a hang there becomes the failure.
Progress Isolate(FunctionRef<void(Progress&)> work);

// Gives the child another minute of processor time before it counts as hung.
void RestartWatchdog();

}  // namespace lite::check
