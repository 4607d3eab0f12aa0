#include "core/perfdata/records/sample.hpp"

#include <algorithm>
#include <bit>

#include "arch/base/architecture.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kEitherWeight = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
constexpr std::uint64_t kUsualFields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
    PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
    PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN;

bool selects(const perf_event_attr& attr, std::uint64_t fields) {
  return (attr.sample_type & fields) != 0;
}

bool selects_in_branches(const perf_event_attr& attr, std::uint64_t part) {
  return (attr.branch_sample_type & part) != 0;
}

// Each field is assigned whether selected or not, which is faster than clearing the whole sample.
class SampleParser {
 public:
  SampleParser(const perf_event_attr& attr, Record record, Sample& sample)
      : attr_(attr), fields_(attr.sample_type), in_(record.body()), sample_(sample) {
    sample.misc = record.misc();
  }

  bool parse(bool empty_branch_stack_has_index) {
    parse_identity();
    sample_.read = has(PERF_SAMPLE_READ) ? read_block() : ReadBlock();
    sample_.callchain = in_.array<std::uint64_t>(word(PERF_SAMPLE_CALLCHAIN));
    if (has(~kUsualFields)) {
      parse_rest(empty_branch_stack_has_index);
    } else {
      fields_ = 0;  // As a constant, it lets the compiler reduce this call to clearing the fields.
      parse_rest(false);
    }
    return in_.ok();
  }

 private:
  void parse_rest(bool empty_branch_stack_has_index) {
    sample_.raw = in_.bytes(has(PERF_SAMPLE_RAW) ? in_.u32() : 0);
    parse_branches(empty_branch_stack_has_index);
    sample_.user_registers = registers(PERF_SAMPLE_REGS_USER, attr_.sample_regs_user);
    sample_.user_stack = stack();
    parse_details();
  }

  [[nodiscard]] bool has(std::uint64_t field) const { return (fields_ & field) != 0; }
  std::uint64_t word(std::uint64_t field) { return has(field) ? in_.u64() : 0; }

  void parse_identity() {
    sample_.id = EventId{word(PERF_SAMPLE_IDENTIFIER)};
    sample_.ip = Address{word(PERF_SAMPLE_IP)};
    sample_.pid = has(PERF_SAMPLE_TID) ? in_.read<Pid>() : kNoPid;
    sample_.tid = has(PERF_SAMPLE_TID) ? in_.read<Tid>() : kNoTid;
    sample_.time = word(PERF_SAMPLE_TIME);
    sample_.addr = Address{word(PERF_SAMPLE_ADDR)};
    if (has(PERF_SAMPLE_ID)) sample_.id = in_.read<EventId>();
    sample_.stream_id = EventId{word(PERF_SAMPLE_STREAM_ID)};
    sample_.cpu = has(PERF_SAMPLE_CPU) ? Cpu{static_cast<std::int32_t>(in_.u64())} : kAnyCpu;
    sample_.period = has(PERF_SAMPLE_PERIOD) ? in_.u64() : attr_.sample_period;
  }

  ReadBlock read_block() {
    const auto words = Cursor(in_.ahead()).array<std::uint64_t>(in_.remaining() / 8);
    const std::optional<ReadBlock> block = ReadBlock::parse(attr_.read_format, words);
    if (!block) {
      in_.fail();
      return {};
    }
    in_.skip(block->words().size_bytes());
    return *block;
  }

  void parse_branches(bool empty_stack_has_index) {
    const std::uint64_t count = word(PERF_SAMPLE_BRANCH_STACK);
    const bool indexed = selects_in_branches(attr_, PERF_SAMPLE_BRANCH_HW_INDEX) &&
                         (count != 0 || empty_stack_has_index);
    sample_.branch_hw_index = indexed ? word(PERF_SAMPLE_BRANCH_STACK) : 0;
    sample_.branches = in_.array<BranchEntry>(count);
    sample_.branch_counters =
        in_.array<std::uint64_t>(selects_in_branches(attr_, kBranchCountersBit) ? count : 0);
  }

  Registers registers(std::uint64_t field, std::uint64_t mask) {
    const std::uint64_t abi = word(field);
    if (abi == 0) return {};
    return {abi, in_.array<std::uint64_t>(static_cast<unsigned>(std::popcount(mask)))};
  }

  Bytes stack() {
    const Bytes copy = in_.bytes(word(PERF_SAMPLE_STACK_USER));
    if (copy.empty()) return {};
    return copy.first(std::min(in_.u64(), copy.size()));
  }

  void parse_details() {
    sample_.weight = word(kEitherWeight);
    sample_.data_source = word(PERF_SAMPLE_DATA_SRC);
    sample_.transaction = word(PERF_SAMPLE_TRANSACTION);
    sample_.interrupt_registers = registers(PERF_SAMPLE_REGS_INTR, attr_.sample_regs_intr);
    sample_.physical_address = word(PERF_SAMPLE_PHYS_ADDR);
    sample_.cgroup = word(PERF_SAMPLE_CGROUP);
    sample_.data_page_size = word(PERF_SAMPLE_DATA_PAGE_SIZE);
    sample_.code_page_size = word(PERF_SAMPLE_CODE_PAGE_SIZE);
    sample_.aux = in_.bytes(word(PERF_SAMPLE_AUX));
  }

  const perf_event_attr& attr_;
  std::uint64_t fields_;
  Cursor in_;
  Sample& sample_;
};

class SampleEncoder {
 public:
  SampleEncoder(const perf_event_attr& attr, const Sample& sample, ByteBuffer& out)
      : attr_(attr), sample_(sample), out_(out, PERF_RECORD_SAMPLE, sample.misc) {}

  void encode() {
    put_identity();
    if (selects(attr_, PERF_SAMPLE_READ)) put_read_block();
    if (put(PERF_SAMPLE_CALLCHAIN, sample_.callchain.size())) {
      out_.put_bytes(std::as_bytes(sample_.callchain));
    }
    if (put(PERF_SAMPLE_RAW, static_cast<std::uint32_t>(padded_size(sample_.raw.size() + 4) - 4))) {
      put_padded(sample_.raw);
    }
    put_branches();
    put_registers(PERF_SAMPLE_REGS_USER, sample_.user_registers, attr_.sample_regs_user);
    if (put_blob(PERF_SAMPLE_STACK_USER, sample_.user_stack)) out_.put(sample_.user_stack.size());
    put_details();
    out_.finish();
  }

 private:
  /// Returns whether the field is selected.
  template <typename... Values>
  bool put(std::uint64_t field, const Values&... values) {
    if (!selects(attr_, field)) return false;
    out_.put(values...);
    return true;
  }

  void put_padded(Bytes bytes) {
    out_.put_bytes(bytes);
    out_.pad();
  }

  /// Returns whether any bytes followed the size.
  bool put_blob(std::uint64_t field, Bytes bytes) {
    if (!put(field, padded_size(bytes.size()))) return false;
    put_padded(bytes);
    return !bytes.empty();
  }

  /// Exactly `count` words, so that the record always has the shape that its attr promises.
  void put_words(std::span<const std::uint64_t> words, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) out_.put(i < words.size() ? words[i] : 0);
  }

  void put_identity() {
    put(PERF_SAMPLE_IDENTIFIER, sample_.id);
    put(PERF_SAMPLE_IP, sample_.ip);
    put(PERF_SAMPLE_TID, sample_.pid, sample_.tid);
    put(PERF_SAMPLE_TIME, sample_.time);
    put(PERF_SAMPLE_ADDR, sample_.addr);
    put(PERF_SAMPLE_ID, sample_.id);
    put(PERF_SAMPLE_STREAM_ID, sample_.stream_id);
    put(PERF_SAMPLE_CPU, sample_.cpu, std::uint32_t{0});
    put(PERF_SAMPLE_PERIOD, sample_.period);
  }

  void put_read_block() {
    ReadBlock block = sample_.read;
    std::vector<std::uint64_t> storage;
    if (block.format() != attr_.read_format || block.words().empty()) {
      std::vector<ReadValue> values(block.size());
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = block[i];
      block =
          ReadBlock::build(attr_.read_format, block.enabled(), block.running(), values, storage);
    }
    out_.put_bytes(std::as_bytes(block.words()));
  }

  void put_branches() {
    if (!put(PERF_SAMPLE_BRANCH_STACK, sample_.branches.size())) return;
    if (selects_in_branches(attr_, PERF_SAMPLE_BRANCH_HW_INDEX)) out_.put(sample_.branch_hw_index);
    out_.put_bytes(std::as_bytes(sample_.branches));
    if (selects_in_branches(attr_, kBranchCountersBit)) {
      put_words(sample_.branch_counters, sample_.branches.size());
    }
  }

  void put_registers(std::uint64_t field, const Registers& registers, std::uint64_t mask) {
    if (!put(field, registers.abi) || registers.abi == 0) return;
    put_words(registers.values, static_cast<unsigned>(std::popcount(mask)));
  }

  void put_details() {
    put(kEitherWeight, sample_.weight);
    put(PERF_SAMPLE_DATA_SRC, sample_.data_source);
    put(PERF_SAMPLE_TRANSACTION, sample_.transaction);
    put_registers(PERF_SAMPLE_REGS_INTR, sample_.interrupt_registers, attr_.sample_regs_intr);
    put(PERF_SAMPLE_PHYS_ADDR, sample_.physical_address);
    put(PERF_SAMPLE_CGROUP, sample_.cgroup);
    put(PERF_SAMPLE_DATA_PAGE_SIZE, sample_.data_page_size);
    put(PERF_SAMPLE_CODE_PAGE_SIZE, sample_.code_page_size);
    put_blob(PERF_SAMPLE_AUX, sample_.aux);
  }

  const perf_event_attr& attr_;
  const Sample& sample_;
  RecordBuilder out_;
};

}  // namespace

[[gnu::flatten]] bool parse_sample(const perf_event_attr& attr, Record record, Sample& sample) {
  // When a driver supplies no branch stack at all, the kernel leaves the index out as well.
  return SampleParser(attr, record, sample).parse(true) ||
         SampleParser(attr, record, sample).parse(false);
}

void encode_sample(const perf_event_attr& attr, const Sample& sample, ByteBuffer& out) {
  SampleEncoder(attr, sample, out).encode();
}

std::optional<Address> user_instruction_pointer(std::string_view architecture,
                                                const perf_event_attr& attr, const Sample& sample) {
  const std::span<const std::uint64_t> values = sample.user_registers.values;
  const std::optional<unsigned> bit = instruction_pointer_bit(architecture_named(architecture));
  if (!bit || (attr.sample_regs_user >> *bit & 1U) == 0) return std::nullopt;
  const auto index = static_cast<std::size_t>(
      std::popcount(attr.sample_regs_user & ((std::uint64_t{1} << *bit) - 1)));
  if (index >= values.size() || values[index] == 0) return std::nullopt;
  return Address{values[index]};
}

}  // namespace pmuprof
