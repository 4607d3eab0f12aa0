#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace pmuprof {

/// A failure that the user will read: `what()` is the cause, `cure()` what to do about it.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string cure = {})
      : std::runtime_error(cause), cure_(std::move(cure)) {}

  [[nodiscard]] const std::string& cure() const { return cure_; }

 private:
  std::string cure_;
};

/// The command line is wrong, a misspelt event included.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The command to be profiled could not be started.
class LaunchError : public Error {
 public:
  LaunchError(const std::string& cause, std::string cure, bool found)
      : Error(cause, std::move(cure)), found_(found) {}

  [[nodiscard]] bool found() const { return found_; }

 private:
  bool found_;
};

std::string errno_text(int error);

/// Throws "`action`: <the text of errno>".
[[noreturn]] void throw_errno(std::string_view action, std::string cure = {});

}  // namespace pmuprof
