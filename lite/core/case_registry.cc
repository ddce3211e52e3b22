#include "lite/core/case_registry.h"

#include <mutex>
#include <string>
#include <utility>

#include "lite/core/error.h"

namespace lite::check {
namespace {

struct GeneratorList {
  std::mutex mutex;
  std::vector<std::pair<std::string_view, Generator>> entries;
};

GeneratorList& AllGenerators() {
  static GeneratorList list;
  return list;
}

}  // namespace

bool RegisterCases(std::string_view ops, Generator generator) {
  GeneratorList& list = AllGenerators();
  const std::scoped_lock lock(list.mutex);
  list.entries.emplace_back(ops, generator);
  return true;
}

std::vector<Generator> GeneratorsOf(std::string_view op) {
  GeneratorList& list = AllGenerators();
  const std::scoped_lock lock(list.mutex);
  const std::string word = StrCat(" ", op, " ");
  std::vector<Generator> generators;
  for (const auto& [ops, generator] : list.entries) {
    if (StrCat(" ", ops, " ").find(word) != std::string::npos) generators.push_back(generator);
  }
  return generators;
}

}  // namespace lite::check
