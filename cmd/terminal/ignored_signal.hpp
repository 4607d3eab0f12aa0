#pragma once

#include <csignal>

#include "core/base/non_movable.hpp"

namespace pmuprof {

/// Ignores a signal for as long as it lives.
class IgnoredSignal : NonMovable {
 public:
  explicit IgnoredSignal(int number) : number_(number), handler_(std::signal(number, SIG_IGN)) {}
  ~IgnoredSignal() { static_cast<void>(std::signal(number_, handler_)); }

 private:
  int number_;
  void (*handler_)(int);
};

}  // namespace pmuprof
