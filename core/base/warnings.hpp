#pragma once

#include "core/base/error.hpp"

namespace pmuprof {

inline void add_warnings(Warnings& all, const Warnings& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace pmuprof
