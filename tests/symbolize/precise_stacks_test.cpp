// Stacks whose registers do not all come from one instant, or carry signatures.
#include <algorithm>
#include <array>
#include <bit>

#include "core/base/text.hpp"
#include "core/perfdata/write/writer.hpp"
#include "core/recorder/recorder.hpp"
#include "symbolize/unwind/unwind_stage.hpp"
#include "tests/fake/image.hpp"
#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// Makes a timer's samples what a precise event's are. The other instant is that of an earlier
/// sample in the same page, which in a tight loop is as near as any skid.
class SkidMaker final : public Stage {
 public:
  /// IBS and old PEBS put the precise address among the interrupt's registers. New PEBS has
  /// registers of its own, and only the kernel's call chain is the interrupt's.
  explicit SkidMaker(bool replaces_only_ip) : replaces_only_ip_(replaces_only_ip) {}

  bool on_sample(const perf_event_attr& attr, Sample& sample, ByteBuffer& /*out*/) override {
    constexpr std::uint64_t kBelowIp = 0xff;
    const Address other = std::exchange(earlier_, sample.ip);
    if (raw(other) >> 12U != raw(sample.ip) >> 12U || sample.callchain.size() < 2) return false;
    // No real skid leads from the loop to code that runs long after it.
    if (!is_in_loop(other) || !is_in_loop(sample.ip)) return false;
    if (replaces_only_ip_) {
      words_.assign(sample.user_registers.values.begin(), sample.user_registers.values.end());
      words_.at(static_cast<std::size_t>(std::popcount(attr.sample_regs_user & kBelowIp))) =
          raw(other);
      sample.user_registers.values = words_;
      sample.ip = other;
    } else {
      words_ = {PERF_CONTEXT_USER, raw(other)};
      sample.callchain = words_;
    }
    return true;
  }

 private:
  [[nodiscard]] bool is_in_loop(Address address) const {
    return std::ranges::any_of(std::array{"spin", "saver", "leaf"}, [&](const char* name) {
      const CodeRange range = image_.functions.at(name);
      return (address - range.start) % 0x1000 < range.size;
    });
  }

  Image image_ = load_image(workload("stacks"));
  bool replaces_only_ip_;
  Address earlier_{};
  std::vector<std::uint64_t> words_;
};

/// Code that keeps frame pointers, in one range.
struct OneModule final : UnwindModules {
  Location locate(Address address) override {
    return {raw(address) - start < 0x1000 ? ModuleId{1} : kUnknownModule, FileOffset{raw(address)}};
  }
  UnwindTable* table_of(ModuleId /*module*/) override { return nullptr; }
  bool keeps_frame_pointers(ModuleId /*module*/) override { return true; }
  std::set<FileOffset>& python_trampolines(ModuleId /*module*/) override { return none; }

  std::uint64_t start = 0;
  std::set<FileOffset> none;
};

}  // namespace

TEST_CASE("a precise sample gets the callers of its own instant", "[unwind]") {
  SKIP_WITHOUT_PROFILING();
  const std::unique_ptr<Kernel> kernel = make_linux_kernel();
  SKIP_UNLESS(kernel->architecture() == "x86_64", "only x86 has precise events with stacks");
  const bool replaces_only_ip = GENERATE(true, false);
  CAPTURE(replaces_only_ip);
  const ScratchDir dir;
  SkidMaker skid(replaces_only_ip);
  UnwindStage unwinding;
  Writer writer({.path = dir / "perf.data"});
  record(*kernel,
         {.target = {.command = {{workload("stacks"), "leaf", "300"}}},
          .events = {"cpu-clock:u"},
          .call_graph = CallGraph::kDwarf},
         {{&skid, &unwinding}, &writer, {[](const Warning&) {}, [](const RecordProgress&) {}}});

  double whole = 0;
  double cut = 0;
  const std::string folded = pmuprof({"report", dir / "perf.data", "--format=folded"}).out;
  for (const std::string_view line : split(folded, '\n')) {
    INFO(line);
    const bool is_cut = contains(line, "[truncated]");
    for (const std::string stack : {";spin;saver;leaf ", ";spin;saver ", ";spin "}) {
      if (!contains(line, stack.substr(stack.rfind(';')))) continue;
      CHECK((is_cut || contains(line, ";main;leaf_root" + stack)));
      (is_cut ? cut : whole) += std::stod(std::string(line.substr(line.rfind(' '))));
    }
  }
  CHECK(whole > 20 * cut);
}

TEST_CASE("a signature is taken off a return address of any width", "[precise-stacks]") {
  const unsigned bits = GENERATE(39U, 42U, 47U, 48U, 52U);
  CAPTURE(bits);
  const CallingConvention& convention = *calling_convention(Architecture::kArm64);
  OneModule modules;
  modules.start = (std::uint64_t{1} << bits) - 0x200'0000;
  const Word top = (std::uint64_t{1} << std::min(bits, 48U)) - 0x10'0000;
  const Word signature = ((Word{1} << 55U) - 1) >> bits << bits;
  const std::array<Word, 2> frame{0, (modules.start + 0x100) | signature};
  UnwindCursor cursor{.stack = {top, std::as_bytes(std::span(frame))},
                      .place = modules.locate(Address{modules.start})};
  cursor.registers.set(convention.stack_pointer, top);
  cursor.registers.set(convention.frame_pointer, top);
  std::vector<std::uint64_t> chain{PERF_CONTEXT_USER, modules.start};
  StepCounts steps;
  unwind_callers(convention, modules, cursor, chain, steps);
  CHECK(chain.back() == modules.start + 0x100);
}

}  // namespace pmuprof::test
