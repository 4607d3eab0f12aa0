#include "symbolize/unwind/cfi_row.hpp"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "core/base/non_movable.hpp"
#include "symbolize/unwind/cfi_expression.hpp"

namespace pmuprof {
namespace {

/// Where a row says that the caller's value of one register is.
class RegisterRule : NonMovable {
 public:
  RegisterRule(Dwarf_Frame* frame, unsigned number) : number_(number) {
    Dwarf_Op* ops = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_register(frame, static_cast<int>(number), room_.data(), &ops, &count) != 0) {
      return;
    }
    expression_ = {ops, count};
    is_undefined_ = count == 0 && ops != nullptr;
  }

  /// libdw also calls some registers undefined that the row merely does not mention.
  [[nodiscard]] bool is_undefined() const { return is_undefined_; }
  [[nodiscard]] bool is_absent() const { return expression_.empty(); }

  [[nodiscard]] bool is_frame_address() const {
    return has_form({DW_OP_call_frame_cfa, DW_OP_stack_value});
  }

  /// From the frame's address, if it was saved at a fixed distance.
  [[nodiscard]] std::optional<std::int64_t> slot_offset() const {
    if (has_form({DW_OP_call_frame_cfa})) return 0;
    if (!has_form({DW_OP_call_frame_cfa, DW_OP_plus_uconst})) return std::nullopt;
    return static_cast<std::int64_t>(expression_[1].number);
  }

  [[nodiscard]] std::optional<Word> value(const CfiInputs& inputs) const {
    const FrameRegisters& registers = *inputs.registers;
    if (is_absent()) return registers[number_];
    if (has_form({DW_OP_regx})) return registers[expression_[0].number];
    const std::optional<Word> result = evaluate_cfi(expression_, inputs);
    if (!result || expression_.back().atom == DW_OP_stack_value) return result;
    return inputs.stack->was_popped(*result) ? registers[number_] : inputs.stack->read(*result);
  }

 private:
  [[nodiscard]] bool has_form(std::initializer_list<std::uint8_t> operations) const {
    return std::ranges::equal(expression_, operations, {}, &Dwarf_Op::atom);
  }

  unsigned number_;
  std::array<Dwarf_Op, 3> room_{};
  CfiExpression expression_;
  bool is_undefined_ = false;
};

CfiExpression frame_address_expression(Dwarf_Frame* frame) {
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  return dwarf_frame_cfa(frame, &ops, &count) == 0 ? CfiExpression(ops, count) : CfiExpression();
}

}  // namespace

std::optional<CfiRow> CfiRow::find(Dwarf_CFI* table, ElfAddress address,
                                   const CallingConvention& convention) {
  Dwarf_Frame* frame = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, raw(address), &frame) != 0) return {};
  return CfiRow(frame, convention);
}

CfiRow::CfiRow(Dwarf_Frame* frame, const CallingConvention& convention)
    : frame_(frame), convention_(&convention) {
  Dwarf_Addr end = 0;
  return_column_ = static_cast<unsigned>(dwarf_frame_info(frame, nullptr, &end, &is_signal_frame_));
  end_ = ElfAddress{end};
}

bool CfiRow::is_outermost() const {
  return return_column_ == convention_->return_address &&
         RegisterRule(frame_.get(), return_column_).is_undefined();
}

std::optional<CompactRule> CfiRow::reduce() const {
  const CfiExpression frame = frame_address_expression(frame_.get());
  if (is_signal_frame_ || return_column_ != convention_->return_address || frame.size() != 1 ||
      frame[0].atom != DW_OP_bregx || frame[0].number >= kMostRegisters) {
    return std::nullopt;
  }
  const auto offset = static_cast<std::int64_t>(frame[0].number2);
  const RegisterRule stack_pointer(frame_.get(), convention_->stack_pointer);
  if (!std::in_range<std::int32_t>(offset)) return std::nullopt;
  if (!stack_pointer.is_absent() && !stack_pointer.is_frame_address()) return std::nullopt;

  CompactRule rule{.base = static_cast<std::uint8_t>(frame[0].number),
                   .offset = static_cast<std::int32_t>(offset)};
  for (std::uint8_t number = 0; number < kMostRegisters; ++number) {
    if ((convention_->callee_saved >> number & 1U) == 0 && number != return_column_) continue;
    const RegisterRule saved(frame_.get(), number);
    if (saved.is_absent() && number != convention_->program_counter) continue;
    const std::optional<std::int64_t> slot = saved.slot_offset();
    if (!slot || !std::in_range<std::int32_t>(*slot)) return std::nullopt;
    rule.slots.at(rule.slot_count++) = {number, static_cast<std::int32_t>(*slot)};
  }
  return rule;
}

Step CfiRow::apply(const StackCopy& stack, FrameRegisters& registers) const {
  const FrameRegisters callee = registers;
  CfiInputs inputs{.registers = &callee, .stack = &stack};
  inputs.frame_address = evaluate_cfi(frame_address_expression(frame_.get()), inputs);
  if (!inputs.frame_address) return Step::kOutOfRegisters;

  for (unsigned number = 0; number < convention_->program_counter; ++number) {
    const RegisterRule rule(frame_.get(), number);
    const bool by_default = number == convention_->stack_pointer && rule.is_absent();
    registers.set(number, by_default ? inputs.frame_address : rule.value(inputs));
  }
  const std::optional<Word> caller = RegisterRule(frame_.get(), return_column_).value(inputs);
  if (!caller) return Step::kOutOfStack;
  if (!is_signal_frame_) {
    registers.keep_only(convention_->callee_saved | std::uint64_t{1} << convention_->stack_pointer);
  }
  registers.set(convention_->program_counter, caller);
  return is_signal_frame_ ? Step::kInterrupted : Step::kCaller;
}

}  // namespace pmuprof
