#pragma once

#include <string_view>
#include <vector>

#include "lite/core/kernel_info.h"
#include "lite/core/operator.h"

// Looking up operators and kernels. Entries stay valid for the life of the process, and all of
// this may be called from any thread.
namespace lite::registry {

void Add(const OpInfo& op);
void Add(const KernelInfo& kernel);

// Registration runs before main or inside dlopen, where nothing can catch an error. So a faulty
// one (a duplicate, an unknown slot or operator) is dropped, and the next call of this throws.
void Validate();
void AddFault(std::string_view fault);

const OpInfo* FindOp(std::string_view name);
const OpInfo& GetOp(std::string_view name);  // An unknown name is an error.
std::vector<const OpInfo*> Ops();            // By name.

// The operator's slots and attributes, with their defaults.
const Fields& FieldsOf(const OpInfo& op);

// By full name, whatever the order of registration was.
std::vector<const KernelInfo*> KernelsOf(std::string_view op);

}  // namespace lite::registry
