#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "core/tracee/function_finder.hpp"
#include "core/tracee/mapping.hpp"

namespace pmuprof {

/// The places in one address space at which an untraced thread has to stop.
struct WatchList {
  std::vector<Address> entries;
  std::vector<Address> resolvers;  ///< Each returns an entry.
  std::vector<Address> loader;     ///< The dynamic linker passes here when libraries come and go.

  [[nodiscard]] std::vector<Address> all() const;
};

/// Looks for the function in each file that any process maps, once.
class FunctionSearch {
 public:
  FunctionSearch(FunctionFinder& finder, std::string name)
      : finder_(&finder), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool found() const { return found_; }

  void add_places(const TraceeMapping& code, WatchList& list);
  /// What to say of a trace that is empty for want of the function, or of a call to it.
  [[nodiscard]] Warnings explain(bool was_called) const;
  /// For when it was in no file.
  [[nodiscard]] Error absence() const;

 private:
  struct FilePlaces {
    std::vector<FunctionEntry> function;
    std::vector<FunctionEntry> loader;
  };

  FunctionFinder* finder_;
  std::string name_;
  bool found_ = false;
  std::map<std::pair<std::string, std::uint64_t>, FilePlaces> files_;  ///< By path and inode.
};

}  // namespace pmuprof
