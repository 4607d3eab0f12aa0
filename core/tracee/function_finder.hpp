#pragma once

#include <string>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"

namespace pmuprof {

struct FunctionEntry {
  FileOffset offset{};
  /// The code there is an IFUNC resolver: what it returns is the function's address.
  bool is_resolver = false;

  bool operator==(const FunctionEntry&) const = default;
};

/// How the tracer asks about the symbols of the files that a program maps.
class FunctionFinder : NonMovable {
 public:
  virtual ~FunctionFinder() = default;

  /// Where each function called `name` starts in the file: overloads, instances and clones.
  virtual std::vector<FunctionEntry> find(const std::string& path, const std::string& name) = 0;
  /// Names in these files that `name` may be a misspelling of, nearest first.
  virtual std::vector<std::string> suggest(const std::vector<std::string>& paths,
                                           const std::string& name) = 0;
};

}  // namespace pmuprof
