#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cmd/flags/flags.hpp"
#include "cmd/terminal/console.hpp"
#include "core/base/non_movable.hpp"

namespace pmuprof {

class Kernel;

/// What a subcommand runs against. Tests pass a simulated kernel and capture the console.
struct Context {
  Kernel* kernel = nullptr;
  Console console;
  std::span<const std::string> command_line;  ///< With the program's name first.
};

/// Holds its options, which `declare` binds to flags and `run` hands to the library.
class Subcommand : NonMovable {
 public:
  virtual ~Subcommand() = default;

  virtual void declare(Flags& flags) = 0;
  /// Returns the exit code, or throws Error.
  virtual int run(const Context& context) = 0;
  /// Whether it passes on a command's exit code, and so must fail with 125 and not 1.
  [[nodiscard]] virtual bool runs_a_command() const { return false; }
};

struct SubcommandEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Subcommand> (*make)();
  bool is_for_perf_recipes = false;  ///< It is described in pmuprof-perf(7).
};

std::span<const SubcommandEntry> all_subcommands();

/// Its own flags and those that every subcommand has. They refer to `subcommand`.
Flags flags_of(Subcommand& subcommand);

std::unique_ptr<Subcommand> make_record();
std::unique_ptr<Subcommand> make_report();
std::unique_ptr<Subcommand> make_top();
std::unique_ptr<Subcommand> make_annotate();
std::unique_ptr<Subcommand> make_script();
std::unique_ptr<Subcommand> make_diff();
std::unique_ptr<Subcommand> make_stat();
std::unique_ptr<Subcommand> make_trace();
std::unique_ptr<Subcommand> make_list();
std::unique_ptr<Subcommand> make_doctor();
std::unique_ptr<Subcommand> make_evlist();
std::unique_ptr<Subcommand> make_buildid_list();
std::unique_ptr<Subcommand> make_buildid_cache();
std::unique_ptr<Subcommand> make_inject();

}  // namespace pmuprof
