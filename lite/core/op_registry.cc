#include "lite/core/op_registry.h"

#include "lite/core/registry.h"

namespace lite {

OpBuilder::OpBuilder(const char* name, const char* file) {
  info_.name = name;
  info_.file = file;
}

OpBuilder& OpBuilder::Doc(const char* text) {
  info_.doc = text;
  return *this;
}

OpBuilder& OpBuilder::RowWise() {
  info_.row_wise = true;
  return *this;
}

OpBuilder& OpBuilder::AlongLastAxis() {
  info_.along_last_axis = true;
  return RowWise();
}

OpBuilder& OpBuilder::Elementwise() {
  info_.elementwise = true;
  return RowWise();
}

OpBuilder& OpBuilder::View() {
  info_.view = true;
  return RowWise();
}

OpBuilder& OpBuilder::ExactTypes() {
  info_.exact_types = true;
  return *this;
}

OpBuilder& OpBuilder::Discontinuous(size_t first_input) {
  info_.discontinuous_from = first_input;
  return *this;
}

OpBuilder& OpBuilder::SingularAtZero(size_t input) {
  info_.singular_input = input;
  return *this;
}

OpBuilder& OpBuilder::Inexact() {
  info_.inexact = true;
  return *this;
}

OpBuilder& OpBuilder::DataDependent() {
  info_.data_dependent = true;
  return *this;
}

OpBuilder& OpBuilder::Impure() {
  info_.impure = true;
  return *this;
}

bool OpBuilder::Finalize() {
  registry::Add(info_);
  return true;
}

KernelBuilder::KernelBuilder(const char* op, const char* alias, const char* file, bool builtin,
                             Place place, std::unique_ptr<KernelBase> (*create)()) {
  info_.op = op;
  info_.alias = alias;
  info_.file = file;
  info_.builtin = builtin;
  info_.place = place;
  info_.create = create;
}

KernelBuilder::~KernelBuilder() = default;

KernelBuilder& KernelBuilder::BindInput(const char* slot, std::initializer_list<Place> type) {
  for (const Place& place : type) info_.bindings.push_back({slot, false, place});
  return *this;
}

KernelBuilder& KernelBuilder::BindOutput(const char* slot, std::initializer_list<Place> type) {
  for (const Place& place : type) info_.bindings.push_back({slot, true, place});
  return *this;
}

KernelBuilder& KernelBuilder::Requires(CpuFeatures features) {
  info_.features |= features;
  return *this;
}

KernelBuilder& KernelBuilder::Computes(Arithmetic arithmetic) {
  info_.arithmetic = arithmetic;
  return *this;
}

KernelBuilder& KernelBuilder::Precisions(PrecisionSet precisions) {
  info_.precisions = precisions;
  return *this;
}

KernelBuilder& KernelBuilder::AddCondition(const char* need, ParamFunction<bool> holds) {
  info_.conditions.push_back({need, holds});
  return *this;
}

KernelBuilder& KernelBuilder::SetCost(ParamFunction<double> cost) {
  info_.cost = cost;
  return *this;
}

KernelBuilder& KernelBuilder::Strided(const char* slot) {
  info_.strided.emplace_back(slot);
  return *this;
}

KernelBuilder& KernelBuilder::Packs(const char* slot) {
  info_.packed.emplace_back(slot);
  return *this;
}

KernelBuilder& KernelBuilder::Aliases(Aliasing aliasing) {
  info_.aliasing = aliasing;
  return *this;
}

KernelBuilder& KernelBuilder::With(void (*configure)(KernelBuilder&)) {
  configure(*this);
  return *this;
}

bool KernelBuilder::Finalize() {
  registry::Add(info_);
  return true;
}

}  // namespace lite
