#pragma once

#include <algorithm>

#include "core/base/error.hpp"

namespace pmuprof {

/// Leaves out those that `all` has already.
inline void add_warnings(Warnings& all, const Warnings& more) {
  for (const Warning& warning : more) {
    if (std::find(all.begin(), all.end(), warning) == all.end()) all.push_back(warning);
  }
}

}  // namespace pmuprof
