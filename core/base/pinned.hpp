#pragma once

namespace pmuprof {

/// A base for objects that stay where they were made: interfaces, and owners of threads or of
/// memory that others point into.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned& operator=(Pinned&&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

}  // namespace pmuprof
