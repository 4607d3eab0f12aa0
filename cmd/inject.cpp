#include <filesystem>
#include <fstream>
#include <ostream>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "core/perfdata/read/reader.hpp"
#include "core/sys/output_file.hpp"

namespace pmuprof {
namespace {

class InjectCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.action("-j,--jit", "Do nothing more; generated code is named without this step", [] {});
    flags.text("-i,--input", "FILE", input_, "The recording (default: standard input)");
    flags.text("-o,--output", "FILE", output_, "Its copy (default: standard output)");
    declare_force_flag(flags);
  }

  int run(const Context& context) override {
    const Console& console = context.console;
    if (output_ == "-" && console.out_is_terminal)
      throw UsageError("inject would write a recording to the terminal", "Give -o a file.");
    std::error_code ignored;
    if (std::filesystem::is_directory(input_, ignored))
      throw Error(input_ + " is a folder, which inject cannot copy", "Report on it as it is.");
    const bool is_stream = input_ == "-" || std::filesystem::is_fifo(input_, ignored);
    if (!is_stream && !Reader(input_).info().plan)
      console.say(
          "names of generated code are read from the jitdump files at each report, so keep those");
    std::ifstream in(input_ == "-" ? "/dev/stdin" : input_, std::ios::binary);
    if (output_ == "-") {
      *console.out << in.rdbuf();
    } else {
      copy_to_file(in);
    }
    return 0;
  }

 private:
  void copy_to_file(std::istream& in) const {
    OutputFile out(output_);
    std::vector<char> block(std::size_t{1} << 20);
    std::uint64_t size = 0;
    while (in.read(block.data(), std::ssize(block)).gcount() > 0) {
      const Bytes bytes =
          std::as_bytes(std::span(block).first(static_cast<std::size_t>(in.gcount())));
      if (out.write_at(size, bytes) != bytes.size()) throw_errno("cannot write " + output_);
      size += bytes.size();
    }
    if (in.bad() || size == 0)
      throw Error("there is no recording to read in " + input_, "Name one with -i.");
    out.publish();
  }

  std::string input_ = "-";
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Subcommand> make_inject() { return std::make_unique<InjectCommand>(); }

}  // namespace pmuprof
