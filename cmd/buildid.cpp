#include <unistd.h>

#include <ostream>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "core/base/text.hpp"
#include "core/sys/kernel.hpp"
#include "core/sys/read_build_id.hpp"
#include "report/header/perf_lists.hpp"
#include "symbolize/elf/debug_file.hpp"

namespace pmuprof {
namespace {

class BuildIdListCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.text("-i,--input", "FILE", path_,
               "The recording, an ELF file, or - (default: perf.data)");
    flags.toggle("-H,--with-hits", with_hits_, "Only binaries that have samples");
    flags.toggle("-k,--kernel", of_kernel_, "Print the running kernel's build id");
    declare_force_flag(flags);
  }

  int run(const Context& context) override {
    const std::string notes =
        of_kernel_ ? context.kernel->read_file("/sys/kernel/notes").value_or("") : "";
    const BuildId id =
        of_kernel_ ? find_build_id_note(std::as_bytes(std::span(notes))) : read_build_id(path_);
    if (of_kernel_ && id.empty())
      throw Error("/sys/kernel/notes has no build id", "Mount sysfs on /sys.");
    *context.console.out << (id.empty() ? build_id_list_text(path_, with_hits_) : id.hex() + '\n');
    return 0;
  }

 private:
  std::string path_ = "perf.data";
  bool with_hits_ = false;
  bool of_kernel_ = false;
};

class BuildIdCacheCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.repeated("-a,-u,--add,--update", "FILE", lists_,
                   "Copy these binaries, with commas between");
    flags.files("FILE...", more_);
    declare_force_flag(flags);
  }

  int run(const Context& context) override {
    if (lists_.empty())
      throw UsageError("buildid-cache was given nothing to add", "Name a binary with --add.");
    for (const std::string& list : lists_) {
      if (access(list.c_str(), F_OK) == 0) {
        add_to_build_id_cache(list);
        continue;
      }
      for (const std::string_view path : split(list, ',')) add_to_build_id_cache(std::string(path));
    }
    for (const std::string& word : more_) {
      if (read_build_id(word).empty()) {
        context.console.say("left out '" + word + "', which is no file with a build id");
      } else {
        add_to_build_id_cache(word);
      }
    }
    return 0;
  }

 private:
  std::vector<std::string> lists_;
  std::vector<std::string> more_;  ///< As a shell's glob gives them.
};

}  // namespace

std::unique_ptr<Subcommand> make_buildid_list() { return std::make_unique<BuildIdListCommand>(); }
std::unique_ptr<Subcommand> make_buildid_cache() { return std::make_unique<BuildIdCacheCommand>(); }

}  // namespace pmuprof
