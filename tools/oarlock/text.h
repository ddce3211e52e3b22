#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/error.h"

// Reading the values of flags, and writing reports.
namespace lite::cli {

// Empty text has no parts.
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);

// Numbers separated by commas. Anything else is an error that names `flag`.
std::vector<int64_t> ParseSizes(std::string_view text, std::string_view flag);  // Not negative.
std::vector<float> ParseReals(std::string_view text, std::string_view flag);

std::string Fixed(double value, int decimals);

void PrintText(std::string_view text);
template <class... Parts>
void Print(const Parts&... parts) {
  PrintText(StrCat(parts...));
}
// A remark on standard error.
void Note(const std::string& text);

// Columns padded to one width. The first `numeric_columns` stand to the right.
class Table {
 public:
  explicit Table(size_t numeric_columns = 0) : numeric_columns_(numeric_columns) {}
  void Add(std::vector<std::string> row);
  friend std::string ToString(const Table& table);

 private:
  size_t numeric_columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace lite::cli
