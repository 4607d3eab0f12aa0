#pragma once

namespace pmuprof {

/// A base for objects that stay where they were made: interfaces, and owners of threads or of
/// memory that others point into.
class NonMovable {
 public:
  NonMovable(const NonMovable&) = delete;
  NonMovable(NonMovable&&) = delete;
  NonMovable& operator=(const NonMovable&) = delete;
  NonMovable& operator=(NonMovable&&) = delete;

 protected:
  NonMovable() = default;
  ~NonMovable() = default;
};

}  // namespace pmuprof
