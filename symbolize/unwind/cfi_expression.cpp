#include "symbolize/unwind/cfi_expression.hpp"

#include <dwarf.h>

#include <vector>

namespace pmuprof {
namespace {

using CfiOperands = std::vector<Word>;

std::optional<Word> pop_operand(CfiOperands& operands) {
  if (operands.empty()) return std::nullopt;
  const Word top = operands.back();
  operands.pop_back();
  return top;
}

std::optional<Word> plus_if_known(std::optional<Word> value, Word more) {
  return value ? std::optional(*value + more) : std::nullopt;
}

std::optional<Word> combine_operands(unsigned operation, Word left, Word right) {
  const auto order = static_cast<std::int64_t>(left) <=> static_cast<std::int64_t>(right);
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_shl:
      return right < 64 ? left << right : 0;
    case DW_OP_shr:
      return right < 64 ? left >> right : 0;
    case DW_OP_ge:
      return Word{std::is_gteq(order)};
    case DW_OP_lt:
      return Word{std::is_lt(order)};
    default:
      return std::nullopt;
  }
}

/// Takes the operation's operands, and gives what it pushes.
std::optional<Word> result_of_operation(const Dwarf_Op& op, const CfiInputs& inputs,
                                        CfiOperands& operands) {
  const FrameRegisters& registers = *inputs.registers;
  const unsigned code = op.atom;
  if (code >= DW_OP_lit0 && code <= DW_OP_lit31) return code - unsigned{DW_OP_lit0};
  if (code >= DW_OP_const1u && code <= DW_OP_consts) return op.number;
  if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
    return plus_if_known(registers[code - unsigned{DW_OP_breg0}], op.number);
  }
  if (code == DW_OP_bregx) return plus_if_known(registers[op.number], op.number2);
  if (code == DW_OP_call_frame_cfa) return inputs.frame_address;

  const std::optional<Word> top = pop_operand(operands);
  if (!top || code == DW_OP_stack_value) return top;
  if (code == DW_OP_plus_uconst) return *top + op.number;
  if (code == DW_OP_deref) return inputs.stack->read(*top);
  const std::optional<Word> below = pop_operand(operands);
  if (!below || code == DW_OP_drop) return below;
  return combine_operands(code, *below, *top);
}

}  // namespace

std::optional<Word> evaluate_cfi(CfiExpression expression, const CfiInputs& inputs) {
  CfiOperands operands;
  for (const Dwarf_Op& op : expression) {
    const std::optional<Word> result = result_of_operation(op, inputs, operands);
    if (!result) return std::nullopt;
    operands.push_back(*result);
  }
  return pop_operand(operands);
}

}  // namespace pmuprof
